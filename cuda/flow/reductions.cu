// The kernels of weft_flow_reduce. reduce.c lists them.
#include <weft/flow_kernels.cuh>

template <class T>
__device__ T add(T left, T right) {
  return static_cast<T>(left + right);
}

// A total starts as a number, so `left` is never NaN.
template <class T>
__device__ T lesser(T left, T right) {
  return right < left ? right : left;
}

template <class T>
__device__ T greater(T left, T right) {
  return right > left ? right : left;
}

#define EXTREMES(suffix, T)                         \
  WEFT_REDUCE_KERNEL(weft__min_##suffix, lesser<T>) \
  WEFT_REDUCE_KERNEL(weft__max_##suffix, greater<T>)

// Signed sums use the unsigned kernels, which wrap to the same bits.
#define ALL(suffix, T) \
  EXTREMES(suffix, T)  \
  WEFT_REDUCE_KERNEL(weft__sum_##suffix, add<T>)

EXTREMES(i8, int8_t)
EXTREMES(i16, int16_t)
EXTREMES(i32, int32_t)
EXTREMES(i64, int64_t)
ALL(u8, uint8_t)
ALL(u16, uint16_t)
ALL(u32, uint32_t)
ALL(u64, uint64_t)
ALL(f32, float)
ALL(f64, double)
