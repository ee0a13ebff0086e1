// The ways to compute D += A * B for a 16 by 8 fragment D, 8 deep.
//
// All share PTX's m16n8k8 layout. With g = lane / 4 and t = lane % 4, a thread holds
//   a[q][h] = A(g + 8h, t + 4q),   b[q] = B(t + 4q, g),   d[2h + e] = D(g + 8h, 2t + e).
#ifndef WEFT_BLAS_KERNEL_MMA_CUH_
#define WEFT_BLAS_KERNEL_MMA_CUH_

#include "blas/kernel/ring.cuh"

namespace weft {

struct DoubleMma {
  using Real = double;

  __device__ static void Run(double (&d)[4], const double (&a)[2][2], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
        : "d"(a[0][0]), "d"(a[0][1]), "d"(a[1][0]), "d"(a[1][1]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
    for (int q = 0; q < 2; q++) {
#pragma unroll
      for (int h = 0; h < 2; h++) {
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
            : "+d"(d[2 * h]), "+d"(d[2 * h + 1])
            : "d"(a[q][h]), "d"(b[q]));
      }
    }
#endif
  }
};

struct Tf32Mma {
  using Real = float;

  __device__ static uint32_t Round(float value) {
    uint32_t bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
  }

  __device__ static void Run(float (&d)[4], const float (&a)[2][2], const float (&b)[2]) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(Round(a[0][0])), "r"(Round(a[0][1])), "r"(Round(a[1][0])), "r"(Round(a[1][1])),
          "r"(Round(b[0])), "r"(Round(b[1])));
  }
};

}  // namespace weft

#endif  // WEFT_BLAS_KERNEL_MMA_CUH_
