// What cuSOLVER's SVD leaves to its caller: measuring, scaling and transposing a matrix. Both
// kernels take any 1-D grid, in blocks of whole warps.
#include <cstddef>

namespace {

__device__ size_t FirstElement() {
  return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ size_t ElementStride() {
  return size_t{gridDim.x} * blockDim.x;
}

}  // namespace

// Raises *largest to the greatest magnitude. Compared as bits, a NaN is greater than any number.
extern "C" __global__ void weft_matrix_largest(const double *from, size_t count,
                                               unsigned long long *largest) {
  unsigned long long bits = 0;
  for (size_t i = FirstElement(); i < count; i += ElementStride()) {
    bits = max(bits, static_cast<unsigned long long>(__double_as_longlong(from[i])) << 1 >> 1);
  }
  for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) {
    bits = max(bits, __shfl_down_sync(~0U, bits, lanes));
  }
  if (threadIdx.x % warpSize == 0) atomicMax(largest, bits);
}

// Writes the transpose of `from`, times 2^exponent. With one column, `to` may be `from`.
extern "C" __global__ void weft_matrix_transpose(const double *from, size_t rows, size_t columns,
                                                 int exponent, double *to) {
  for (size_t i = FirstElement(); i < rows * columns; i += ElementStride()) {
    to[i] = scalbn(from[i / columns + i % columns * rows], exponent);
  }
}
