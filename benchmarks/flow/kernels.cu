#include <weft/flow_kernels.cuh>

__device__ void add_one(size_t /*index*/, unsigned *counter) {
  ++*counter;
}

WEFT_BULK_KERNEL(increment, add_one)
