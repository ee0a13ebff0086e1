// Lambdas as the jobs of <weft/fork.h>. Include <weft/runtime.hpp>.
#ifndef WEFT_INTERNAL_JOB_HPP_
#define WEFT_INTERNAL_JOB_HPP_

#include <functional>
#include <optional>
#include <weft/internal/closure.hpp>

namespace weft::internal {

// Whether a T can travel in a slot, beside `Other` bytes.
template <class T, size_t Other = 0>
inline constexpr bool fits_a_slot =
    std::is_trivially_copyable_v<T> && alignof(T) <= alignof(void *) &&
    sizeof(T) + Other <= WEFT__JOB_BYTES;

// Room for a T that is copied as bytes, and may have no default value.
template <class T, class = void>
union bytes {
  unsigned char zeros[sizeof(T)] = {};
  T value;
};

template <class T>
union bytes<T, std::enable_if_t<std::is_trivially_default_constructible_v<T>>> {
  T value = {};
};

template <class T>
WEFT__INLINE T load(const void *from) {
  return *static_cast<const T *>(from);
}

// What a body gives: a value, or a weft_status in its place.
struct nothing {};

template <class F, class... Args>
using raw_result = std::decay_t<std::invoke_result_t<F &, task, Args...>>;

template <class R>
inline constexpr bool is_status = std::is_void_v<R> || std::is_convertible_v<R, weft_status>;

// One side of a fork, for a body and a value that fit a slot.
template <class F>
struct side {
  using value = std::conditional_t<is_status<raw_result<F>>, nothing, raw_result<F>>;

  struct outcome {
    slot thrown = nullptr;
    bytes<value> result = {};
  };

  WEFT__INLINE weft_status call(task self, const void *from, size_t, void *to) noexcept {
    F body = load<F>(from);
    outcome own;
    weft_status status = WEFT_OK;
    try {
      if constexpr (is_status<raw_result<F>>) {
        status = internal::invoke(body, self);
      } else {
        new (&own.result.value) value(body(self));
      }
    } catch (...) {
      slot thrown = nullptr;
      status = capture(&thrown);
      own.thrown = thrown;
    }
    new (to) outcome(own);
    return status;
  }

  static weft_status job(task self, void *data) noexcept { return call(self, data, 0, data); }
};

template <class Left, class Right>
WEFT__INLINE auto fork_small(task self, Left left, Right right) {
  typename side<Left>::outcome first;
  typename side<Right>::outcome second;
  weft_status status;
  WEFT__FORK(status, self, side<Left>::call, left, first, side<Right>::call, right, second,
             side<Right>::job, false);
  if (WEFT__RARELY(status)) raise(status, first.thrown, second.thrown);
  return std::pair(first.result.value, second.result.value);
}

template <class F>
constexpr bool is_small() {
  if constexpr (is_status<raw_result<F>>) {
    return fits_a_slot<F>;
  } else {
    return fits_a_slot<F> && fits_a_slot<raw_result<F>, sizeof(slot)>;
  }
}

// Makes any body small, by keeping it and its value in the forker's frame.
template <class F>
struct in_frame {
  auto reference() {
    return [this](task self) {
      if constexpr (is_status<raw_result<F>>) {
        result.emplace();
        return internal::invoke(body, self);
      } else {
        result.emplace(body(self));
      }
    };
  }

  F &body;
  std::optional<typename side<F>::value> result = {};
};

template <class Left, class Right>
WEFT__INLINE auto fork_values(task self, Left &left, Right &right) {
  if constexpr (is_small<Left>() && is_small<Right>()) {
    return fork_small(self, left, right);
  } else {
    in_frame<Left> first{left};
    in_frame<Right> second{right};
    fork_small(self, first.reference(), second.reference());
    // gcc cannot tell that the results are there by now, and would warn in the caller's code.
    __asm__("" : "+m"(first.result), "+m"(second.result));
    return std::pair(std::move(*first.result), std::move(*second.result));
  }
}

// The jobs of a fold, whose first exception goes to `thrown`.
template <class T, class F, class Combine>
struct folder {
  WEFT__INLINE weft_status call(task self, const void *from, size_t index, void *to) noexcept {
    folder own = load<folder>(from);
    try {
      const T term = own.body(self, index);
      new (to) T(term);
      return WEFT_OK;
    } catch (...) {
      return capture(own.thrown);
    }
  }

  static void add(const void *from, void *left, const void *right) noexcept {
    const T sum = load<folder>(from).combine(load<T>(left), load<T>(right));
    new (left) T(sum);
  }

  static weft_status job(task self, void *data) noexcept {
    return weft__run_rest(self, data, &type);
  }

  static const weft__fold_type type;

  slot *thrown;
  F body;
  Combine combine;
};

template <class T, class F, class Combine>
constexpr weft__fold_type folder<T, F, Combine>::type = {job, call, add};

}  // namespace weft::internal

#endif
