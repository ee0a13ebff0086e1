// What the simulator runs in place of kernels.cu.
#include <weft/simulator.h>

static cudaError_t scale(const weft_simulator_launch *launch) {
  double *values = *(double **)launch->arguments[0];
  for (unsigned i = 0; i < launch->block.x; i++) values[i] *= *(double *)launch->arguments[1];
  return cudaSuccess;
}

WEFT_SIMULATOR_KERNEL(scale, scale, sizeof(double *), sizeof(double))
