#include <weft/flow_kernels.cuh>

__device__ void clear(size_t i, float *data) {
  data[i] = 0;
}

WEFT_BULK_KERNEL(clear_kernel, clear)
