// Weft's side of fib and the tree searches, in C. Each stores its result in the uint64_t at `arg`.
#ifndef WEFT_BENCHMARKS_HOST_FORKS_H_
#define WEFT_BENCHMARKS_HOST_FORKS_H_

#include <weft/types.h>

#ifdef __cplusplus
extern "C" {
#endif

// These two find their index there.
weft_status fib_by_value(weft_task *task, void *arg);
weft_status fib_by_pointer(weft_task *task, void *arg);

weft_status skynet_in_c(weft_task *task, void *arg);
weft_status nqueens_in_c(weft_task *task, void *arg);
weft_status uts_in_c(weft_task *task, void *arg);

#ifdef __cplusplus
}
#endif

#endif
