// Lambdas as the C API's callbacks. Unlike <weft/runtime.hpp>, these pass every status through.
#ifndef WEFT_TESTS_RUNTIME_CLOSURES_H_
#define WEFT_TESTS_RUNTIME_CLOSURES_H_

#include <weft/runtime.h>

#include <type_traits>

// Calls `f`, which returns a status or nothing.
template <class F, class... Args>
weft_status Invoke(F &f, Args... args) {
  if constexpr (std::is_void_v<decltype(f(args...))>) {
    f(args...);
    return WEFT_OK;
  } else {
    return f(args...);
  }
}

template <class F, class... Args>
weft_status Call(weft_task *task, void *f, Args... args) {
  return Invoke(*static_cast<F *>(f), task, args...);
}

template <class F>
weft_options Copying(weft_options options) {
  static_assert(std::is_trivially_copy_constructible_v<F> && std::is_trivially_destructible_v<F>);
  options.copy = sizeof(F);
  return options;
}

template <class F>
weft_status Spawn(weft_task *task, F f, const weft_options &options = {}) {
  weft_options copying = Copying<F>(options);
  return weft_spawn(task, Call<F>, &f, &copying);
}

template <class F>
weft_status SubmitTo(weft_runtime *runtime, F f, const weft_options &options = {},
                     weft_future **future = nullptr) {
  weft_options copying = Copying<F>(options);
  return weft_submit(runtime, Call<F>, &f, &copying, future);
}

template <class F>
weft_status RunOn(weft_runtime *runtime, F f, const weft_options &options = {}) {
  return weft_run(runtime, Call<F>, &f, &options);
}

template <class F>
weft_status Scope(weft_task *task, F f, const weft_scope_options &options = {}) {
  return weft_scope_run(task, Call<F>, &f, &options);
}

template <class L, class R>
weft_status Fork(weft_task *task, L left, R right) {
  return weft_fork_join(task, Call<L>, &left, Call<R>, &right);
}

template <class F>
weft_status ForkEach(weft_task *task, size_t count, F f) {
  return weft_fork_each(task, count, Call<F, size_t>, &f);
}

template <class F>
weft_status For(weft_task *task, size_t count, F f, const weft_loop_options &options = {}) {
  return weft_for(task, count, Call<F, size_t, size_t>, &f, &options);
}

template <class F>
weft_status Blocking(weft_task *task, F f) {
  return weft_blocking_call(task, [](void *arg) { return Invoke(*static_cast<F *>(arg)); }, &f);
}

inline weft_status Nothing(weft_task *, void *) {
  return WEFT_OK;
}

#endif
