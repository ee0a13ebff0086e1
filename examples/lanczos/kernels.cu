// The Lanczos recurrence. `alpha` is a result of the same stream, which the host has not seen yet.
extern "C" __global__ void orthogonalize(double *next, const double *current,
                                         const double *previous, const double *alpha, double beta,
                                         int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) next[i] -= *alpha * current[i] + beta * previous[i];
}
