// Weft from C++17: lambdas as tasks and loop bodies, leases that release themselves, and exceptions
// rethrown at the join. Each function wraps the C call of the same name, and keeps its rules.
//
// A body takes a weft::task first, and returns nothing or a weft_status. A call that fails throws
// the first exception that left one of its bodies, or a weft::error. None unwinds through C.
#ifndef WEFT_RUNTIME_HPP_
#define WEFT_RUNTIME_HPP_

#include <weft/internal/closure.hpp>  // weft::task, weft::error and weft::check
#include <weft/internal/job.hpp>

namespace weft {

// Owns a runtime. The destructor waits for every accepted task.
class runtime {
 public:
  explicit runtime(const weft_runtime_options &options = {}) {
    check(weft_runtime_create(&options, &raw_));
  }
  runtime(const runtime &) = delete;
  runtime &operator=(const runtime &) = delete;
  ~runtime() {
    if (weft_status status = weft_runtime_destroy(raw_)) weft_runtime_report(raw_, status);
  }
  operator weft_runtime *() const noexcept { return raw_; }

 private:
  weft_runtime *raw_ = nullptr;
};

template <class F>
void run(weft_runtime *runtime, F &&body, const weft_options &options = {}) {
  internal::check_options(options);
  internal::opened<F> root{body};
  root.finish(weft_run(runtime, root.call, &root, &options));
}

template <class F>
void scope_run(task self, F &&body, weft_scope_options options = {}) {
  options.shielded |= internal::is_unwinding(self);
  internal::opened<F> root{body};
  root.finish(weft_scope_run(self, root.call, &root, &options));
}

// Copies or moves `body` into the child, which destroys it whether it starts or not.
template <class F>
void spawn(task self, F &&body, const weft_options &options = {}) {
  internal::launch(std::forward<F>(body), internal::catcher_of(self), options,
                   [&](auto... args) { return weft_spawn(self, args...); });
}

class future;

template <class F>
future submit(weft_runtime *runtime, F body, const weft_options &options = {});

// A submission's result. Destroying it does not stop the task.
class [[nodiscard]] future {
 public:
  // Throws the submission's exception or error, or why the wait ended first.
  void wait(task self = {}, weft_duration timeout = WEFT_FOREVER) const {
    weft_status status = weft_future_wait(self, raw_.get(), internal::patience(self, timeout));
    if (status == &internal::threw && is_done() && *thrown_) std::rethrow_exception(*thrown_);
    check(status);
  }
  bool is_done() const noexcept { return weft_future_is_done(raw_.get()); }
  void cancel() const noexcept { weft_future_cancel(raw_.get()); }

 private:
  template <class F>
  friend future submit(weft_runtime *, F, const weft_options &);
  future() = default;

  std::unique_ptr<weft_future, void (*)(weft_future *)> raw_{nullptr, weft_future_release};
  std::shared_ptr<std::exception_ptr> thrown_ = std::make_shared<std::exception_ptr>();
};

template <class F>
future submit(weft_runtime *runtime, F body, const weft_options &options) {
  future result;
  auto root = [body = std::move(body), thrown = result.thrown_](task self) mutable -> weft_status {
    try {
      scope_run(self, body);
      return WEFT_OK;
    } catch (const error &) {
      throw;
    } catch (...) {
      *thrown = std::current_exception();
      return &internal::threw;
    }
  };
  weft_future *raw = nullptr;
  internal::launch(std::move(root), nullptr, options,
                   [&](auto... args) { return weft_submit(runtime, args..., &raw); });
  result.raw_.reset(raw);
  return result;
}

// A submission with no future. An exception's message goes to the runtime's `on_error`.
template <class F>
void submit_detached(weft_runtime *runtime, F body, const weft_options &options = {}) {
  internal::launch(std::move(body), nullptr, options,
                   [&](auto... args) { return weft_submit(runtime, args..., nullptr); });
}

// Calls `left(task)` and `right(task)`. If they return values, it returns the pair of those. Small
// values and captures stay in registers unless the job is stolen.
template <class Left, class Right>
WEFT__INLINE auto fork_join(task self, Left left, Right right) {
  if constexpr (internal::is_status<internal::raw_result<Left>> &&
                internal::is_status<internal::raw_result<Right>>) {
    internal::fork_values(self, left, right);
  } else {
    return internal::fork_values(self, left, right);
  }
}

// WEFT_FOLD: returns `sum` combined with `body(task, index)` for each index in order. `combine`
// must be associative, and must not throw.
template <class T, class F, class Combine>
WEFT__INLINE T fold(task self, size_t count, T sum, F body, Combine combine) {
  static_assert(internal::fits_a_slot<T>, "a fold copies its values as at most 64 bytes");
  using folder = internal::folder<T, F, Combine>;
  if constexpr (internal::fits_a_slot<folder>) {
    internal::slot thrown = nullptr;
    folder args{&thrown, body, combine};
    T term = sum;
    weft_status status;
    WEFT__FOLD(status, self, count, folder::type, folder::call, folder::add, args, term, sum);
    if (WEFT__RARELY(status)) internal::raise(status, thrown);
    return sum;
  } else {
    return fold(self, count, sum, std::ref(body), std::ref(combine));
  }
}

// Calls `body(task, index)`.
template <class F>
WEFT__INLINE void fork_each(task self, size_t count, F body) {
  internal::joined<F> jobs{std::move(body)};
  jobs.finish(weft_fork_each(self, count, jobs.template call<size_t>, &jobs));
}

namespace internal {

// Calls a loop. An outside thread's scope is opened from here, so that it catches what the loop's
// children throw.
template <class F>
void in_task(task self, weft_group *group, F body) {
  task current = self ? self : weft_task_current();
  if (is_unwinding(current)) return scope_run(current, [&](task) { body(self); });
  if (current || !group) return body(self);
  weft_options options = {};
  options.group = group;
  run(weft_group_runtime(group), body, options);
}

}  // namespace internal

// weft_for: calls `body(task, begin, end)`.
template <class F>
void for_ranges(task self, size_t count, F &&body, const weft_loop_options &options = {}) {
  internal::in_task(self, options.group, [&](task inside) {
    internal::joined<F &> loop{body};
    loop.finish(weft_for(inside, count, loop.template call<size_t, size_t>, &loop, &options));
  });
}

// `fold(task, begin, end)` returns a range's value, and `combine(left, right)` that of two
// neighbours. `combine` must not throw.
template <class T, class Fold, class Combine>
T reduce(task self, size_t count, T identity, Fold &&fold, Combine &&combine,
         const weft_loop_options &options = {}) {
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= WEFT_MAX_REDUCE_SIZE &&
                    alignof(T) <= alignof(max_align_t),
                "a reduction copies its values as bytes");
  auto body = [&](task child, size_t begin, size_t end, void *value) {
    *static_cast<T *>(value) = fold(child, begin, end);
  };
  struct reduction {
    internal::joined<decltype(body) &> loop;
    Combine &combine;
  } state{{body}, combine};
  weft_reducer reducer = {sizeof(T), &identity,
                          [](task child, void *arg, size_t begin, size_t end, void *value) {
                            auto &loop = static_cast<reduction *>(arg)->loop;
                            return loop.call(child, &loop, begin, end, value);
                          },
                          [](void *arg, void *left, const void *right) noexcept {
                            T &sum = *static_cast<T *>(left);
                            sum = static_cast<reduction *>(arg)->combine(
                                sum, *static_cast<const T *>(right));
                          }};
  T result = identity;
  internal::in_task(self, options.group, [&](task inside) {
    state.loop.finish(weft_reduce(inside, count, &reducer, &state, &options, &result));
  });
  return result;
}

// Calls `call()` on a spare thread.
template <class F>
void blocking_call(task self, F &&call) {
  auto body = [&](task) { return call(); };
  internal::joined<decltype(body) &> job{body};
  job.finish(
      weft_blocking_call(self, [](void *arg) { return decltype(job)::call(nullptr, arg); }, &job));
}

// Holds a lease until it is destroyed. Moving one detaches it from the task that acquired it, so
// that it can outlive that task.
class [[nodiscard]] lease {
 public:
  lease(task self, weft_pool *pool, weft_duration timeout = WEFT_FOREVER) {
    check(weft_pool_acquire(self, pool, internal::patience(self, timeout), &raw_));
  }
  // Takes over a lease from a C call.
  explicit lease(weft_lease raw = {}) noexcept : raw_(raw) {}
  lease(lease &&other) noexcept { *this = std::move(other); }
  lease &operator=(lease &&other) noexcept {
    weft_lease taken = std::exchange(other.raw_, {});
    release();
    if (taken.pool && !weft_lease_detach(&taken)) raw_ = taken;
    return *this;
  }
  ~lease() { release(); }

  void release() noexcept {
    if (raw_.pool) weft_lease_release(weft_task_current(), std::exchange(raw_, {}));
  }
  const weft_lease &get() const noexcept { return raw_; }
  template <class T>
  T &resource() const noexcept {
    return *static_cast<T *>(raw_.resource);
  }

 private:
  weft_lease raw_{};
};

// Holds a mutex until the end of its block.
class [[nodiscard]] lock {
 public:
  lock(task self, weft_mutex *mutex, weft_duration timeout = WEFT_FOREVER)
      : self_(self), mutex_(mutex) {
    check(weft_mutex_lock(self, mutex, internal::patience(self, timeout)));
  }
  lock(const lock &) = delete;
  lock &operator=(const lock &) = delete;
  ~lock() { weft_mutex_unlock(self_, mutex_); }

 private:
  task self_;
  weft_mutex *mutex_;
};

}  // namespace weft

#endif
