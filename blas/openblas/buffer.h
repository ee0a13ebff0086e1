// OpenBLAS maps a large buffer for each matrix product under way, keeps it for later ones, and
// retries for ever if the system refuses. So one buffer is claimed before main, while nothing
// competes for the address space, and products take turns with it.
#ifndef WEFT_BLAS_OPENBLAS_BUFFER_H_
#define WEFT_BLAS_OPENBLAS_BUFFER_H_

#include <stdbool.h>

// If not, a matrix product would never return.
bool weft__openblas_has_buffer(void);

// Around products that several threads may call. Fails, and locks nothing, if there is no buffer.
bool weft__openblas_lock(void);
void weft__openblas_unlock(void);

#endif  // WEFT_BLAS_OPENBLAS_BUFFER_H_
