// The arguments of the kernels in kernels.cu.
#ifndef WEFT_TESTS_FLOW_KERNEL_ARGS_H_
#define WEFT_TESTS_FLOW_KERNEL_ARGS_H_

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__ inline
#else
#define ANYWHERE inline
#endif

// Stirs a cell with others, so that its final value shows in which order steps ran.
struct Stir {
  uint64_t *cell;
  const uint64_t *from[3];  // or null
  size_t index;             // the one index of a bulk step that does it
};

ANYWHERE void Apply(const Stir &stir, uint64_t value) {
  for (const uint64_t *from : stir.from) value += from ? *from : 0;
  *stir.cell = *stir.cell * 31 + value + 1;
}

ANYWHERE uint64_t Mix(uint64_t left, uint64_t right) {
  return (left * 3 + right) % 1000003;
}

// Sets every cell of `to` to one more than the last of `from`.
struct Relay {
  const uint64_t *from;
  uint64_t *to;
  size_t count;
};

// An element whose size divides no vector.
struct Peak {
  float height;
  uint32_t place, count;
};

#endif  // WEFT_TESTS_FLOW_KERNEL_ARGS_H_
