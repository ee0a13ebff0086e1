// The ragged kernel: one thread block on each multiprocessor works through a list of tiles.
#include "blas/kernel/consumer.cuh"
#include "blas/kernel/producer.cuh"

namespace weft {

// Every thread starts with 168 registers, too few for the largest sums. Hopper can move some from
// the producers to the consumers; elsewhere a few values spill.
__device__ inline void TakeRegisters() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("setmaxnreg.inc.sync.aligned.u32 216;");
#endif
}

__device__ inline void GiveRegisters() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("setmaxnreg.dec.sync.aligned.u32 72;");
#endif
}

template <typename Arithmetic>
__device__ void RunList(const weft__ragged_launch &launch) {
  extern __shared__ __align__(128) char shared[];
  // The shuffles keep the compiler from working these values out again inside the loops.
  char *base = static_cast<char *>(
      __cvta_shared_to_generic(__shfl_sync(kAllLanes, SharedAddress(shared), 0)));
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / 32, 0);
  Ring &ring = *reinterpret_cast<Ring *>(base);
  char *panels = base + sizeof(Ring);
  AdmitNextLaunch();
  if (threadIdx.x < kSlots) {
    ring.filled[threadIdx.x].Init(32 + 1);
    ring.drained[threadIdx.x].Init(32 * WEFT__CONSUMER_WARPS);
  }
  __syncthreads();
  if (warp < WEFT__CONSUMER_WARPS) {
    TakeRegisters();
    Consumer<Arithmetic>{ring, panels}.Run(warp);
  } else {
    GiveRegisters();
    Produce<typename Arithmetic::Element>(launch, ring, SharedAddress(panels),
                                          warp - WEFT__CONSUMER_WARPS);
  }
}

}  // namespace weft

#define WEFT_DEFINE_KERNEL(suffix, real, parts, mma)                             \
  extern "C" __global__ void __launch_bounds__(WEFT__RAGGED_THREADS, 1)          \
      weft_ragged_##suffix(const __grid_constant__ weft__ragged_launch launch) { \
    weft::RunList<weft::Arithmetic<real, parts, weft::mma>>(launch);             \
  }

WEFT__RAGGED_KERNELS(WEFT_DEFINE_KERNEL)
