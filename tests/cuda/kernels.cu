// Kernels for the tests of the CUDA layer. machine_simulator.c holds their host twins.
#include <stdint.h>

__device__ static uint64_t nanoseconds() {
  uint64_t time;
  asm volatile("mov.u64 %0, %globaltimer;" : "=l"(time));
  return time;
}

// `plus` and `minus` may be null. A null `out` faults.
extern "C" __global__ void mix(uint64_t *out, uint64_t scale, const uint64_t *plus,
                               const uint64_t *minus, uint64_t add) {
  *out = *out * scale + (plus ? *plus : 0) - (minus ? *minus : 0) + add;
}

// Holds its stream until the host sets *gate, or for ten seconds if a failed test never does.
extern "C" __global__ void wait_for(const volatile uint64_t *gate) {
  const uint64_t start = nanoseconds();
  while (!*gate && nanoseconds() - start < 10'000'000'000) __nanosleep(1000);
}
