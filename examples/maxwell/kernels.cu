#include <weft/flow_kernels.cuh>

#include "examples/maxwell/fields.h"

__device__ void update_h(size_t cell, const maxwell_fields &fields) {
  maxwell_update_h(&fields, static_cast<unsigned>(cell));
}

__device__ void update_e(size_t cell, const maxwell_fields &fields) {
  maxwell_update_e(&fields, static_cast<unsigned>(cell));
}

WEFT_BULK_KERNEL(maxwell_h, update_h)
WEFT_BULK_KERNEL(maxwell_e, update_e)
