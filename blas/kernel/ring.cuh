// The ring in shared memory through which producer warps hand steps to consumer warps.
//
// A step is 16 values of k of one term of one tile: a header, and panels of 16 rows of A and then
// of 16 columns of B. Steps take only the bytes that they need, so many small ones can be in
// flight. Step n uses header and barriers n % kSlots.
#ifndef WEFT_BLAS_KERNEL_RING_CUH_
#define WEFT_BLAS_KERNEL_RING_CUH_

#include <cstdint>

#include "blas/kernel/work.h"

namespace weft {

constexpr unsigned kAllLanes = 0xffffffff;
constexpr int kSlots = 16;
constexpr int kPanelSide = WEFT__STEP_DEPTH;

__device__ inline int Lane() {
  return threadIdx.x % 32;
}

__device__ inline uint32_t SharedAddress(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}

// A panel's layout is the same whatever the transposition. The padding and the order of its lines
// keep fragment loads, and copies along either side, clear of bank conflicts.
template <typename Element>
struct Panel {
  static constexpr int kPitch = (sizeof(Element) == 4 ? 18 : 17) * sizeof(Element);
  static constexpr int kBytes = kPanelSide * kPitch;

  // Offsets add up where the values of k have no bit in common.
  __device__ static constexpr int Offset(int outer, int k) {
    const int line = sizeof(Element) == 16 ? k % 4 * 2 + k / 4 % 2 + (k & 8) : k % 4 * 4 + k / 4;
    return line * kPitch + outer * sizeof(Element);
  }

  __device__ static uint32_t BytesFor(uint32_t extent) {
    return (extent + kPanelSide - 1) / kPanelSide * kBytes;
  }
};

// Added to a term's flags.
enum {
  kStepDeep = 1 << 8,  // more than half of it holds data
  kStepEndsTile = 1 << 9,
  kStepEndsList = 1 << 10,
};

struct alignas(16) StepHeader {
  uint32_t offset;  // of its panels in the ring
  uint32_t flags;
  int rows;
  int cols;
  double alpha[2];
  double beta[2];
  uint64_t c;  // the tile's first element
  uint32_t ldc;
};

struct Barrier {
  uint64_t state;

  __device__ void Init(int count) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(SharedAddress(this)), "r"(count)
                 : "memory");
  }

  // Releases this thread's earlier accesses to whoever returns from Wait.
  __device__ void Arrive() {
    asm volatile("{ .reg .b64 t; mbarrier.arrive.shared.b64 t, [%0]; }" ::"r"(SharedAddress(this))
                 : "memory");
  }

  __device__ void ArriveAfterCopies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(SharedAddress(this))
                 : "memory");
  }

  // Only a parity tells uses apart, so step - kSlots must be known to have passed this barrier.
  __device__ void Wait(uint32_t step) {
#if __CUDA_ARCH__ >= 900
#define WEFT_POLL "mbarrier.try_wait"
#else
#define WEFT_POLL "mbarrier.test_wait"
#endif
    for (uint32_t done = 0; !done;) {
      asm volatile("{ .reg .pred p; " WEFT_POLL
                   ".parity.shared.b64 p, [%1], %2;"
                   "selp.u32 %0, 1, 0, p; }"
                   : "=r"(done)
                   : "r"(SharedAddress(this)), "r"(step / kSlots % 2)
                   : "memory");
    }
#undef WEFT_POLL
  }
};

struct Ring {
  StepHeader headers[kSlots];
  Barrier filled[kSlots];   // by one producer warp's copies, and the lane that wrote the header
  Barrier drained[kSlots];  // by every consumer thread
};

// Lets the next stage's launch begin before this one has ended.
__device__ inline void AdmitNextLaunch() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A launch may have begun early. Until this returns it may
// read its tiles and terms, but no matrix.
__device__ inline void AwaitEarlierLaunch() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace weft

#endif  // WEFT_BLAS_KERNEL_RING_CUH_
