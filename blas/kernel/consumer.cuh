// Consumer warps sum the steps in the ring on the tensor cores, and write each finished tile.
//
// They form a grid of 2 by 4, and meet only at the ring's barriers. So one that has little or no
// part in a tile runs ahead into the next.
#ifndef WEFT_BLAS_KERNEL_CONSUMER_CUH_
#define WEFT_BLAS_KERNEL_CONSUMER_CUH_

#include "blas/kernel/accumulator.cuh"

namespace weft {

template <typename Arithmetic>
struct Consumer {
  using Element = typename Arithmetic::Element;
  using P = Panel<Element>;

  Ring &ring;
  const char *panels;
  uint32_t step = 0;
  uint32_t flags = 0;

  __device__ const StepHeader &Header() const { return ring.headers[step % kSlots]; }

  __device__ void Await() { ring.filled[step % kSlots].Wait(step); }

  __device__ void Drain() {
    ring.drained[step % kSlots].Arrive();
    step++;
  }

  // Runs `add` on each step of a tile, whose first has been awaited. Leaves the last undrained.
  template <typename Add>
  __device__ void EachStep(Add add) {
#pragma unroll 1
    for (;;) {
      flags = Header().flags;
      add(panels + Header().offset);
      if (flags & kStepEndsTile) return;
      Drain();
      Await();
    }
  }

  __device__ Corner<Element> CornerAt(int row, int col) const {
    const StepHeader &header = Header();
    row += Lane() / 4;
    col += Lane() % 4 * 2;
    Element *c = reinterpret_cast<Element *>(header.c) + uint64_t{header.ldc} * col + row;
    __builtin_assume(__isGlobal(c));
    return {c, header.ldc, header.rows - row, header.cols - col};
  }

  // For a share of kRows by kCols fragments, the first of which is at `row` and `col`.
  template <int kRows, int kCols>
  __device__ void ComputeShare(int row, int col) {
    const uint32_t own = P::Offset(Lane() / 4, Lane() % 4);
    const uint32_t a = own + row / kPanelSide * P::kBytes;
    const uint32_t b = own + P::BytesFor(Header().rows) + col / kPanelSide * P::kBytes +
                       P::Offset(col % kPanelSide, 0);
    Accumulator<Arithmetic, kRows, kCols> sum;
    sum.Start(CornerAt(row, col), Header().flags, Header().beta);
    EachStep([&](const char *at) {
      if (flags & kStepDeep) {
        sum.template Add<2>(at + a, at + b, flags, Header().alpha);
      } else {
        sum.template Add<1>(at + a, at + b, flags, Header().alpha);
      }
    });
    const Corner<Element> corner = CornerAt(row, col);
    Drain();
    sum.Store(corner);
  }

  // An instruction that is predicated off still takes its turn on the tensor core, so each count
  // of fragments has code of its own.
  template <int kRows = 1, int kCols = 1>
  __device__ void Dispatch(int row, int col, int rows, int cols) {
    if constexpr (kCols == 1 && kRows * kFragmentStride < Arithmetic::kTileSide) {
      if (rows > kRows * kFragmentStride) return Dispatch<kRows + 1, 1>(row, col, rows, cols);
    }
    if constexpr (kCols * kFragmentStride < Arithmetic::kTileSide) {
      if (cols > kCols * kFragmentStride) return Dispatch<kRows, kCols + 1>(row, col, rows, cols);
    }
    ComputeShare<kRows, kCols>(row, col);
  }

  // Roles r and r + 4 share a tensor core. The second row of the grid counts its columns from the
  // right, so that a tile's spare columns fall to different cores.
  __device__ void ComputeTile(int role) {
    const int row = role / 4 * WEFT__FRAGMENT_ROWS;
    const int col = (role < 4 ? role : 7 - role) * WEFT__FRAGMENT_COLS;
    Await();
    const int rows = Header().rows - row;
    const int cols = Header().cols - col;
    if (rows > 0 && cols > 0) return Dispatch(row, col, rows, cols);
    EachStep([](const char *) {});
    Drain();
  }

  // Roles change with each tile, which spreads small tiles over the warps.
  __device__ void Run(int warp) {
    AwaitEarlierLaunch();
    for (uint32_t turn = 0; !(flags & kStepEndsList); turn += 5) {
      ComputeTile((warp ^ turn) % WEFT__CONSUMER_WARPS);
    }
  }
};

}  // namespace weft

#endif  // WEFT_BLAS_KERNEL_CONSUMER_CUH_
