// The kernel's stand-in on the simulator.
#include <weft/simulator.h>

static cudaError_t orthogonalize(const weft_simulator_launch *launch) {
  void *const *arguments = launch->arguments;
  double *next = *(double **)arguments[0];
  const double *current = *(double **)arguments[1];
  const double *previous = *(double **)arguments[2];
  const double alpha = **(double **)arguments[3];
  const double beta = *(double *)arguments[4];
  const int size = *(int *)arguments[5];
  for (int i = 0; i < size; i++) next[i] -= alpha * current[i] + beta * previous[i];
  return cudaSuccess;
}

WEFT_SIMULATOR_KERNEL(orthogonalize, orthogonalize, sizeof(double *), sizeof(double *),
                      sizeof(double *), sizeof(double *), sizeof(double), sizeof(int))
