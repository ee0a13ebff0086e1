#ifndef WEFT_EXAMPLES_MAXWELL_SOLVER_H_
#define WEFT_EXAMPLES_MAXWELL_SOLVER_H_

#include <weft/cuda.h>

#include "examples/maxwell/fields.h"

#ifdef __cplusplus
extern "C" {
#endif

// The fields in `memory`, which has room for MAXWELL_ARRAYS * side * side floats.
maxwell_fields maxwell_fields_in(float *memory, unsigned side);

// Sets up a pulse beside a glass lens, in memory that the host can write.
void maxwell_reset(const maxwell_fields *fields);

// Advances the fields in whatever group the flow is started, or over `devices` if there are any.
weft_flow *maxwell_flow(maxwell_fields fields, size_t steps, weft_device *const *devices,
                        size_t device_count);

// The same in a plain loop.
void maxwell_serial(const maxwell_fields *fields, size_t steps);

// The largest difference in any field, relative to the largest value. NaN if there is one.
double maxwell_distance(const maxwell_fields *got, const maxwell_fields *expected);

// GPUs fuse multiplications and additions, which rounds differently.
#define MAXWELL_TOLERANCE 1e-4

#ifdef __cplusplus
}
#endif

#endif  // WEFT_EXAMPLES_MAXWELL_SOLVER_H_
