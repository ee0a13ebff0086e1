#ifndef WEFT_CUDA_LAUNCH_SHAPE_H_
#define WEFT_CUDA_LAUNCH_SHAPE_H_

#include <cuda_runtime_api.h>

// A weft_launch's grid or block, as CUDA takes it.
static inline dim3 weft__fill_shape(dim3 size) {
  return (dim3){size.x, size.y ? size.y : 1, size.z ? size.z : 1};
}

#endif
