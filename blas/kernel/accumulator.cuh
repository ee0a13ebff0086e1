// A consumer warp's share of a tile, held in registers: a fragment every 32 rows and 32 columns.
#ifndef WEFT_BLAS_KERNEL_ACCUMULATOR_CUH_
#define WEFT_BLAS_KERNEL_ACCUMULATOR_CUH_

#include "blas/kernel/mma.cuh"

namespace weft {

constexpr int kFragmentStride = WEFT__FRAGMENT_STRIDE;

// Three nested loops, unrolled so that arrays indexed by them stay in registers.
template <int kI, int kJ, int kK, typename Body>
__device__ __forceinline__ void Each(Body body) {
#pragma unroll
  for (int n = 0; n < kI * kJ * kK; n++) body(n / (kJ * kK), n / kK % kJ, n % kK);
}

// A real number has one part, a complex number two.
template <typename Real, int kParts>
struct alignas(sizeof(Real) * kParts) Number {
  Real part[kParts];
};

// An integer operation, which leaves the floating-point pipe to the tensor cores.
__device__ inline double Flip(double x, bool flip) {
  return __hiloint2double(__double2hiint(x) ^ (flip ? INT32_MIN : 0), __double2loint(x));
}
__device__ inline float Flip(float x, bool flip) {
  return flip ? -x : x;
}

// Where a thread's first element of C is, and how far the tile extends from there.
template <typename Element>
struct Corner {
  Element *c;
  uint32_t ldc;
  int rows;
  int cols;
};

// How elements are stored, and how they are multiplied.
template <typename StoredReal, int kPartCount, typename Instruction>
struct Arithmetic {
  static constexpr int kParts = kPartCount;
  static constexpr int kTileSide = kParts == 1 ? WEFT__REAL_TILE_SIDE : WEFT__COMPLEX_TILE_SIDE;
  using Element = Number<StoredReal, kParts>;
  using Mma = Instruction;
};

// Only its last row and its last column of fragments may reach past the tile.
template <typename Arithmetic, int kRows, int kCols>
struct Accumulator {
  static constexpr int kParts = Arithmetic::kParts;
  using Element = typename Arithmetic::Element;
  using Mma = typename Arithmetic::Mma;
  using Real = typename Mma::Real;
  using Value = Number<Real, kParts>;
  using Fragment = Real[kParts][4];

  Fragment sum[kRows][kCols];

  __device__ static Value Widen(Element element, bool conjugate) {
    Value value;
    value.part[0] = element.part[0];
    if constexpr (kParts == 2) value.part[1] = Flip(element.part[1], conjugate);
    return value;
  }

  __device__ static Value Times(const double (&factor)[2], Value x) {
    const Real re = static_cast<Real>(factor[0]);
    if constexpr (kParts == 2) {
      const Real im = static_cast<Real>(factor[1]);
      return {{fma(re, x.part[0], -im * x.part[1]), fma(re, x.part[1], im * x.part[0])}};
    } else {
      return {{re * x.part[0]}};
    }
  }

  // Calls visit(element of C, its fragment, its index there) for this thread's part of the tile.
  template <typename Visit>
  __device__ void EachElement(const Corner<Element> &at, Visit visit) {
    Each<kCols, 2, 1>([&](int j, int e, int) {
      const int col = j * kFragmentStride + e;
      if (j + 1 == kCols && col >= at.cols) return;
      Element *column = at.c + uint64_t{at.ldc} * col;
      Each<kRows, 2, 1>([&](int i, int h, int) {
        const int row = i * kFragmentStride + 8 * h;
        if (i + 1 < kRows || row < at.rows) visit(column[row], sum[i][j], 2 * h + e);
      });
    });
  }

  // sum = beta * C. All the loads are in flight before the first is used.
  __device__ void Start(const Corner<Element> &at, uint32_t flags, const double (&beta)[2]) {
    Each<kRows, kCols, 4 * kParts>([&](int i, int j, int n) { sum[i][j][n / 4][n % 4] = 0; });
    if (!(flags & WEFT__TILE_READS_C)) return;
    EachElement(at, [](const Element &source, Fragment &fragment, int n) {
      const Element element = source;
      for (int p = 0; p < kParts; p++) fragment[p][n] = element.part[p];
    });
    if (!(flags & WEFT__TILE_SCALED)) return;
    Each<kRows, kCols, 4>([&](int i, int j, int n) {
      Value value;
      for (int p = 0; p < kParts; p++) value.part[p] = sum[i][j][p][n];
      value = Times(beta, value);
      for (int p = 0; p < kParts; p++) sum[i][j][p][n] = value.part[p];
    });
  }

  // Adds kHalves halves of a step to the sum. `a` and `b` point at this
  // thread's first element in their panels.
  template <int kHalves>
  __device__ void Add(const char *a, const char *b, uint32_t flags, const double (&alpha)[2]) {
    using P = Panel<Element>;
    const auto load = [&](const char *first, int fragment, int outer, int q, uint32_t conjugate) {
      const int offset = fragment * (kFragmentStride / kPanelSide) * P::kBytes;
      return Widen(*reinterpret_cast<const Element *>(first + offset + P::Offset(outer, 4 * q)),
                   flags & conjugate);
    };
    Value y[kHalves][kCols][2];
    Each<kHalves, kCols, 2>([&](int half, int j, int q) {
      y[half][j][q] = load(b, j, 0, 2 * half + q, WEFT__TERM_B_CONJUGATE);
    });
    Value first[2][2];
    Each<2, 2, 1>(
        [&](int q, int h, int) { first[q][h] = load(a, 0, 8 * h, q, WEFT__TERM_A_CONJUGATE); });
    if (flags & WEFT__TERM_SCALED) {
      Each<kHalves, kCols, 2>(
          [&](int half, int j, int q) { y[half][j][q] = Times(alpha, y[half][j][q]); });
    }
    Each<kHalves, kRows, 1>([&](int half, int i, int) {
      Real x[kParts][2][2];
      Each<2, 2, 1>([&](int q, int h, int) {
        const Value value =
            half + i == 0 ? first[q][h] : load(a, i, 8 * h, 2 * half + q, WEFT__TERM_A_CONJUGATE);
        for (int p = 0; p < kParts; p++) x[p][q][h] = value.part[p];
      });
      Each<kParts, kCols, kParts>([&](int x_part, int j, int y_part) {
        const bool both = x_part + y_part == 2;
        const Real factor[2] = {Flip(y[half][j][0].part[y_part], both),
                                Flip(y[half][j][1].part[y_part], both)};
        Mma::Run(sum[i][j][x_part ^ y_part], x[x_part], factor);
      });
    });
  }

  __device__ void Store(const Corner<Element> &at) {
    EachElement(at, [](Element &target, const Fragment &fragment, int n) {
      Element result;
      for (int p = 0; p < kParts; p++) result.part[p] = fragment[p][n];
      target = result;
    });
  }
};

}  // namespace weft

#endif  // WEFT_BLAS_KERNEL_ACCUMULATOR_CUH_
