// Turns __device__ functions into kernels for the steps of <weft/cuda_flow.h>:
//
//   WEFT_THEN_KERNEL(name, fn)     Result fn(Args args, Values... values)
//   WEFT_BULK_KERNEL(name, fn)     void fn(size_t index, Args args, Values... values)
//   WEFT_REDUCE_KERNEL(name, fn)   T fn(T left, T right), associative and commutative
//
// A function takes as many of the flow's values as it likes, from the first on, each as a type of
// up to 32 bytes. Parameters may be const references. A void Result gives a value of zero.
//
// Given to a host compiler, as weft_flow_kernels does, the same lines make the simulator's twins.
#ifndef WEFT_FLOW_KERNELS_CUH_
#define WEFT_FLOW_KERNELS_CUH_

#include <weft/flow_parameters.h>

#include <cstring>
#include <type_traits>
#include <utility>

#ifndef __CUDACC__
#include <weft/simulator.h>
#endif

// The Args of a function that needs none. Pass it WEFT_NO_ARGS.
struct weft_no_args {};

namespace weft__flow {

template <class T>
constexpr bool is_value = std::is_trivially_copyable_v<T> && sizeof(T) <= WEFT_VALUE_BYTES;

template <class T>
__device__ T unpack(const weft_value &value) {
  static_assert(is_value<T>, "a value must be a plain type of up to 32 bytes");
  T result;
  memcpy(&result, value.bytes, sizeof result);
  return result;
}

template <class T>
__device__ weft_value pack(const T &from) {
  static_assert(is_value<T>, "a value must be a plain type of up to 32 bytes");
  weft_value value{};
  memcpy(value.bytes, &from, sizeof from);
  return value;
}

template <size_t count>
struct inputs {
  weft__input at[count];
  __device__ weft_value operator[](size_t i) const {
    return at[i].promised ? *at[i].promised : at[i].known;
  }
};

template <>
struct inputs<0> {
  __device__ weft_value operator[](size_t /*i*/) const { return {}; }
};

template <class Args, class... Values>
struct parameters {
  static constexpr size_t count = sizeof...(Values);
  static_assert(count <= WEFT_MAX_VALUES, "a flow has at most 8 values");
  using args = std::decay_t<Args>;
  using values = inputs<count>;

  // Calls fn(leading..., from[0], from[1], ...).
  template <auto fn, size_t... i, class From, class... Leading>
  __device__ static auto call(std::index_sequence<i...> /*indices*/, const From &from,
                              const Leading &...leading) {
    return fn(leading..., unpack<std::decay_t<Values>>(from[i])...);
  }
};

// These only name types.
template <class Result, class... Parameters>
parameters<Parameters...> then_parameters(Result (*)(Parameters...));
template <class... Parameters>
parameters<Parameters...> bulk_parameters(void (*)(size_t, Parameters...));
template <class T, class Operand>
T element(T (*)(Operand, Operand));

// A flow launches these kernels before the one ahead of them has quite ended, which hides much of
// the gap between the two. So each calls this before it touches memory. The result is always true:
// the compiler may move a read-only load above the wait, but not above a branch that it cannot
// foresee.
__device__ inline bool await_earlier_work() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  return clock64() != -1;
#else
  return true;
#endif
}

template <class P, auto fn>
__device__ void then(const typename P::values &values, const typename P::args &args,
                     weft_value *result) {
  if (!await_earlier_work()) return;
  constexpr std::make_index_sequence<P::count> all{};
  if constexpr (std::is_void_v<decltype(P::template call<fn>(all, values, args))>) {
    P::template call<fn>(all, values, args);
    *result = {};
  } else {
    *result = pack(P::template call<fn>(all, values, args));
  }
}

#ifdef __CUDACC__

template <class P, auto fn>
__device__ void bulk(const typename P::values &values, const typename P::args &args,
                     weft__range range) {
  const size_t stride = size_t{gridDim.x} * WEFT__BLOCK_THREADS;
  const size_t length = range.end - range.begin;
  const size_t first = size_t{blockIdx.x} * WEFT__BLOCK_THREADS + threadIdx.x;
  // This order fetches the parameters before the wait. No range is empty, so some thread waits.
  if ((P::count == 0 && first >= length) || !await_earlier_work()) return;
  // A promised value crosses the bus, so each block fetches it once.
  __shared__ weft_value fetched[P::count + 1];
  if constexpr (P::count > 0) {
    if (threadIdx.x < P::count) fetched[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
  }
#pragma unroll 1
  for (size_t i = first; i < length; i += stride)
    P::template call<fn>(std::make_index_sequence<P::count>{}, fetched, range.begin + i, args);
}

// Folds this thread's share of the data, in 16-byte loads where the type allows.
template <class T, auto fn>
__device__ T fold(const T *data, size_t count, T total) {
  const size_t thread = size_t{blockIdx.x} * WEFT__BLOCK_THREADS + threadIdx.x;
  const size_t threads = size_t{gridDim.x} * WEFT__BLOCK_THREADS;
  const auto address = reinterpret_cast<uintptr_t>(data);
  size_t done = 0;
  if constexpr (16 % sizeof(T) == 0) {
    struct alignas(16) vector {
      T at[16 / sizeof(T)];
    };
    const size_t head = -address % 16 / sizeof(T);
    if (address % sizeof(T) == 0 && head <= count) {
      if (thread < head) total = fn(total, data[thread]);
      const auto *vectors = reinterpret_cast<const vector *>(data + head);
      const size_t vector_count = (count - head) / (16 / sizeof(T));
      size_t i = thread;
      // Four loads in flight keep the memory busy.
#pragma unroll 1
      for (; i + 3 * threads < vector_count; i += 4 * threads) {
        const vector loaded[] = {vectors[i], vectors[i + threads], vectors[i + 2 * threads],
                                 vectors[i + 3 * threads]};
        for (const vector &terms : loaded)
          for (const T &term : terms.at) total = fn(total, term);
      }
#pragma unroll 1
      for (; i < vector_count; i += threads) {
        const vector terms = vectors[i];
        for (const T &term : terms.at) total = fn(total, term);
      }
      done = head + vector_count * (16 / sizeof(T));
    }
  }
#pragma unroll 1
  for (size_t i = done + thread; i < count; i += threads) total = fn(total, data[i]);
  return total;
}

template <class T, auto fn>
__device__ void reduce(const weft__reduction &job, const T &identity) {
  if (!await_earlier_work()) return;
  __shared__ alignas(T) unsigned char storage[WEFT__BLOCK_THREADS * sizeof(T)];
  T *totals = reinterpret_cast<T *>(storage);
  totals[threadIdx.x] = fold<T, fn>(static_cast<const T *>(job.data), job.count, identity);
  for (unsigned half = WEFT__BLOCK_THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      totals[threadIdx.x] = fn(totals[threadIdx.x], totals[threadIdx.x + half]);
  }
  if (threadIdx.x != 0) return;
  if (gridDim.x == 1)
    *job.result = pack(totals[0]);
  else
    static_cast<T *>(job.partials)[blockIdx.x] = totals[0];
}

#define WEFT__KERNEL(name, body, A, B, C)                                         \
  extern "C" __global__ void __launch_bounds__(WEFT__BLOCK_THREADS)               \
      name(const __grid_constant__ A a, const __grid_constant__ B b, const C c) { \
    body(a, b, c);                                                                \
  }

#define WEFT_REDUCE_KERNEL(name, fn)                                   \
  using name##_element = decltype(weft__flow::element(fn));            \
  extern "C" __global__ void __launch_bounds__(WEFT__BLOCK_THREADS)    \
      name(const weft__reduction job, const name##_element identity) { \
    weft__flow::reduce<name##_element, fn>(job, identity);             \
  }

#else  // the simulator's twins

template <class P, auto fn>
void bulk(const typename P::values &values, const typename P::args &args, weft__range range) {
  for (size_t i = range.begin; i < range.end; i++)
    P::template call<fn>(std::make_index_sequence<P::count>{}, values, i, args);
}

template <class T>
const T &argument(const weft_simulator_launch *launch, int index) {
  return *static_cast<const T *>(launch->arguments[index]);
}

template <class T, auto fn>
cudaError_t reduce(const weft_simulator_launch *launch) {
  const auto &job = argument<weft__reduction>(launch, 0);
  const size_t blocks = launch->grid.x;
  const size_t share = (job.count + blocks - 1) / blocks;
  for (size_t block = 0; block < blocks; block++) {
    T total = argument<T>(launch, 1);
    for (size_t i = block * share; i < job.count && i < (block + 1) * share; i++)
      total = fn(total, static_cast<const T *>(job.data)[i]);
    if (blocks == 1)
      *job.result = pack(total);
    else
      static_cast<T *>(job.partials)[block] = total;
  }
  return cudaSuccess;
}

#define WEFT__KERNEL(name, body, A, B, C)                                         \
  static cudaError_t name##_twin(const weft_simulator_launch *launch) {           \
    using weft__flow::argument;                                                   \
    body(argument<A>(launch, 0), argument<B>(launch, 1), argument<C>(launch, 2)); \
    return cudaSuccess;                                                           \
  }                                                                               \
  WEFT_SIMULATOR_KERNEL(name, name##_twin, sizeof(A), sizeof(B), sizeof(C))

#define WEFT_REDUCE_KERNEL(name, fn)                                                             \
  using name##_element = decltype(weft__flow::element(fn));                                      \
  WEFT_SIMULATOR_KERNEL(name, (weft__flow::reduce<name##_element, fn>), sizeof(weft__reduction), \
                        sizeof(name##_element))

#endif

using result = weft_value *;

}  // namespace weft__flow

#define WEFT_THEN_KERNEL(name, fn)                                                         \
  using name##_parameters = decltype(weft__flow::then_parameters(fn));                     \
  WEFT__KERNEL(name, (weft__flow::then<name##_parameters, fn>), name##_parameters::values, \
               name##_parameters::args, weft__flow::result)

#define WEFT_BULK_KERNEL(name, fn)                                                         \
  using name##_parameters = decltype(weft__flow::bulk_parameters(fn));                     \
  WEFT__KERNEL(name, (weft__flow::bulk<name##_parameters, fn>), name##_parameters::values, \
               name##_parameters::args, weft__range)

#endif
