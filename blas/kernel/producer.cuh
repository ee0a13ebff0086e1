// Producer warps walk their block's list and copy operands into the ring, far ahead of the sums.
//
// Every one of them follows the whole list, and they take turns to fill its steps. Elements are
// copied one at a time, since ragged blocks are rarely aligned to more.
#ifndef WEFT_BLAS_KERNEL_PRODUCER_CUH_
#define WEFT_BLAS_KERNEL_PRODUCER_CUH_

#include "blas/kernel/ring.cuh"

namespace weft {

// The rows of op(A), or the columns of op(B), that a tile needs.
template <typename Element>
struct Operand {
  uint64_t address;
  uint32_t ld;

  __device__ Operand From(int lane) const {
    return {__shfl_sync(kAllLanes, address, lane), __shfl_sync(kAllLanes, ld, lane)};
  }

  __device__ Operand Skip(uint32_t count, bool across_columns) const {
    return {address + uint64_t{count} * (across_columns ? ld : 1) * sizeof(Element), ld};
  }

  // Copies in the background, or writes zeros without reading if `valid` is false.
  __device__ static void CopyElement(uint32_t target, const Element *source, bool valid) {
    asm volatile(
        "{ .reg .pred p; setp.eq.u32 p, %3, 0;"
        "cp.async.ca.shared.global.L2::256B [%0], [%1], %2, p; }" ::"r"(target),
        "l"(source), "n"(sizeof(Element)), "r"(uint32_t{valid})
        : "memory");
  }

  // Half a warp takes each column of the matrix as it is stored.
  template <bool kAlongK>
  __device__ void CopyPanels(uint32_t target, int extent, int depth) const {
    using P = Panel<Element>;
    const int x = Lane() % kPanelSide;
    const int y = Lane() / kPanelSide;
    const Element *source = reinterpret_cast<const Element *>(address) + uint64_t{ld} * y + x;
    target += kAlongK ? P::Offset(y, x) : P::Offset(x, y);
#pragma unroll 1
    for (; extent > 0; extent -= kPanelSide, target += P::kBytes) {
      const int columns = kAlongK ? extent : depth;
      const int limit = x < (kAlongK ? depth : extent) ? columns - y : 0;
#pragma unroll
      for (int column = 0; column < kPanelSide; column += 2) {
        if (column == kPanelSide / 2 && columns <= column) break;
        CopyElement(target + (kAlongK ? P::Offset(column, 0) : P::Offset(0, column)),
                    source + uint64_t{ld} * column, column < limit);
      }
      source += kAlongK ? uint64_t{ld} * kPanelSide : kPanelSide;
    }
  }

  __device__ void Copy(uint32_t target, bool along_k, int extent, int k, int depth) const {
    if (along_k) {
      Skip(k, false).template CopyPanels<true>(target, extent, depth);
    } else {
      Skip(k, true).template CopyPanels<false>(target, extent, depth);
    }
  }
};

// One term of one tile. Each lane looks up its own, so a warp waits for memory once in 32 terms.
template <typename Element>
struct Piece {
  Operand<Element> a;
  Operand<Element> b;
  int k;
  StepHeader header;  // as for its last step

  __device__ void Load(const weft__ragged_launch &launch, const weft__tile tile, uint32_t position,
                       bool last_tile) {
    const uint32_t terms_left = tile.list_end - position;
    const weft__term term = launch.terms[tile.term_end - terms_left];
    a = Operand<Element>{term.a + launch.shifts[term.a_region], term.lda}.Skip(
        tile.row, term.flags & WEFT__TERM_A_ALONG_K);
    b = Operand<Element>{term.b + launch.shifts[term.b_region], term.ldb}.Skip(
        tile.col, term.flags & WEFT__TERM_B_ALONG_K);
    k = term.k;
    const uint32_t ends = terms_left > 1 ? 0 : kStepEndsTile | (last_tile ? kStepEndsList : 0);
    const uint64_t corner = (uint64_t{tile.ldc} * tile.col + tile.row) * sizeof(Element);
    header = {0,
              term.flags | tile.flags | ends,
              tile.rows,
              tile.cols,
              {term.alpha[0], term.alpha[1]},
              {tile.beta[0], tile.beta[1]},
              tile.c + launch.shifts[tile.c_region] + corner,
              tile.ldc};
  }
};

// Hands out the ring's bytes to steps. Every producer warp keeps an identical copy.
struct RingCursor {
  uint32_t capacity;
  uint32_t step = 0;
  uint32_t offset = 0;
  uint32_t lap = 0;     // the bytes of all earlier laps, modulo 2^32
  uint32_t recent = 0;  // in lane i: lap + offset of the last step that took slot i
  bool warm = false;    // every slot has been taken

  __device__ void Fit(uint32_t bytes) {
    if (offset + bytes > capacity) lap += capacity, offset = 0;
  }

  // Waits until the consumers have left this step's slot and bytes. They drain steps in order, so
  // the newest step in the way stands for all.
  __device__ void AwaitRoom(Ring &ring, uint32_t bytes) const {
    const int held = warm ? kSlots : step;
    if (warm) ring.drained[step % kSlots].Wait(step - kSlots);
    const int in_the_way =
        __popc(__ballot_sync(kAllLanes, Lane() < held && lap + offset + bytes - recent > capacity));
    const uint32_t newest = step - held + in_the_way - 1;
    if (in_the_way > 0) ring.drained[newest % kSlots].Wait(newest);
  }

  __device__ void Advance(uint32_t bytes) {
    if (Lane() == step % kSlots) recent = lap + offset;
    offset += bytes;
    warm |= ++step == kSlots;
  }
};

// Fills this warp's share of the steps of the piece that lane `owner` holds.
template <typename Element>
__device__ void ProducePiece(Ring &ring, uint32_t panels, RingCursor &cursor, int warp,
                             const Piece<Element> &piece, int owner) {
  const int k = __shfl_sync(kAllLanes, piece.k, owner);
  const int rows = __shfl_sync(kAllLanes, piece.header.rows, owner);
  const int cols = __shfl_sync(kAllLanes, piece.header.cols, owner);
  const uint32_t a_bytes = Panel<Element>::BytesFor(rows);
  const uint32_t bytes = a_bytes + Panel<Element>::BytesFor(cols);
  int depth = k;
  do {
    cursor.Fit(bytes);
    if (cursor.step % WEFT__PRODUCER_WARPS == warp) {
      const uint32_t flags = __shfl_sync(kAllLanes, piece.header.flags, owner);
      const Operand<Element> a = piece.a.From(owner);
      const Operand<Element> b = piece.b.From(owner);
      const uint32_t slot = cursor.step % kSlots;
      cursor.AwaitRoom(ring, bytes);
      if (Lane() == owner) {
        StepHeader header = piece.header;
        header.offset = cursor.offset;
        if (depth > kPanelSide) header.flags &= ~(kStepEndsTile | kStepEndsList);
        if (depth > kPanelSide / 2) header.flags |= kStepDeep;
        ring.headers[slot] = header;
        ring.filled[slot].Arrive();
      }
      __syncwarp();
      const uint32_t target = panels + cursor.offset;
      a.Copy(target, flags & WEFT__TERM_A_ALONG_K, rows, k - depth, depth);
      b.Copy(target + a_bytes, flags & WEFT__TERM_B_ALONG_K, cols, k - depth, depth);
      ring.filled[slot].ArriveAfterCopies();
    }
    cursor.Advance(bytes);
    depth -= kPanelSide;
  } while (depth > 0);
}

template <typename Element>
__device__ void Produce(const weft__ragged_launch &launch, Ring &ring, uint32_t panels, int warp) {
  RingCursor cursor = {launch.shared_bytes - uint32_t{sizeof(Ring)}};
  uint32_t first = launch.lists[blockIdx.x];
  const uint32_t end = launch.lists[blockIdx.x + 1];
  for (uint32_t position = 0; first < end; position += 32) {
    // Bit i says that the piece at position + i is the last of its tile.
    const uint32_t last =
        first + Lane() < end ? launch.tiles[first + Lane()].list_end - 1 - position : 32;
    const uint32_t ends = __reduce_or_sync(kAllLanes, last < 32 ? 1U << last : 0);
    const uint32_t tile = first + __popc(ends & ((1U << Lane()) - 1));
    Piece<Element> piece = {};
    if (tile < end) piece.Load(launch, launch.tiles[tile], position + Lane(), tile + 1 == end);
    const int count = __popc(__ballot_sync(kAllLanes, tile < end));
    first += __popc(ends);
    AwaitEarlierLaunch();
#pragma unroll 1
    for (int owner = 0; owner < count; owner++) {
      ProducePiece(ring, panels, cursor, warp, piece, owner);
    }
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
}

}  // namespace weft

#endif  // WEFT_BLAS_KERNEL_PRODUCER_CUH_
