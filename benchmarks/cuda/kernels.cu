#include <stdint.h>

extern "C" __global__ void nothing() {}

extern "C" __global__ void relax(uint64_t *out, const uint64_t *left, const uint64_t *middle,
                                 const uint64_t *right) {
  *out = *left + 3 * *middle + 5 * *right;
}

extern "C" __global__ void increment(uint64_t *words) {
  words[blockIdx.x * blockDim.x + threadIdx.x]++;
}

extern "C" __global__ void idle_for(int milliseconds) {
  while (milliseconds--) __nanosleep(1000000);
}
