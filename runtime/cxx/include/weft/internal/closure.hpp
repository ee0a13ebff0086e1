// How lambdas and exceptions cross C. Include <weft/runtime.hpp>.
#ifndef WEFT_INTERNAL_CLOSURE_HPP_
#define WEFT_INTERNAL_CLOSURE_HPP_

#include <weft/runtime.h>

#include <exception>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace weft {

// A status as an exception. One that leaves a body becomes that status again. Its type is
// exported, since some C++ runtimes tell types apart by address.
class __attribute__((visibility("default"))) error final : public std::exception {
 public:
  explicit error(weft_status status) noexcept : status_(status) {}
  const char *what() const noexcept override { return weft_status_message(status_); }
  weft_code code() const noexcept { return weft_status_code(status_); }
  weft_status status() const noexcept { return status_; }

 private:
  weft_status status_;
};

// Throws if a C call failed.
inline void check(weft_status status) {
  if (status) throw error(status);
}

// What a body is given: valid in that body alone. `{}` stands for an outside thread.
using task = weft_task *;

namespace internal {

// Where the first exception of some bodies waits for their join. It is a bare pointer so that a
// call that throws nothing runs no destructor for it.
using slot = std::exception_ptr *;

// The status of a body whose exception is in a slot.
static constexpr const weft_error &threw = weft__threw;

// In a catch block: the status that stands for the exception. With no slot, or no memory to fill
// one, only its message survives.
__attribute__((cold, noinline)) inline weft_status capture(slot *into) noexcept {
  const char *message = threw.message;
  try {
    throw;
  } catch (const error &failure) {
    if (failure.status()) return failure.status();
  } catch (const std::exception &other) {
    message = other.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): it has no message of its own
  }
  slot none = nullptr;
  slot own = into ? new (std::nothrow) std::exception_ptr(std::current_exception()) : nullptr;
  if (!own) return weft_fail(WEFT_FAILED, 0, "%s", message);
  if (!WEFT__CAS(into, &none, own)) delete own;  // the join orders this before `raise`
  return &threw;
}

[[noreturn]] __attribute__((cold, noinline)) inline void raise(weft_status status, slot thrown) {
  std::unique_ptr<std::exception_ptr> owned(thrown);
  if (status == &threw && owned) std::rethrow_exception(*owned);
  throw error(status);
}

// For a fork, where the left side's exception comes first.
[[noreturn]] __attribute__((cold, noinline)) inline void raise(weft_status status, slot left,
                                                               slot right) {
  if (left) delete right;
  raise(status, left ? left : right);
}

template <class F, class... Args>
WEFT__INLINE weft_status invoke(F &body, Args... args) {
  using result = decltype(body(args...));
  static_assert(std::is_void_v<result> || std::is_convertible_v<result, weft_status>,
                "a body returns nothing or a weft_status");
  if constexpr (std::is_void_v<result>) {
    body(args...);
    return WEFT_OK;
  } else {
    return body(args...);
  }
}

template <class F, class... Args>
WEFT__INLINE weft_status guard(slot *into, F &body, Args... args) noexcept {
  try {
    return internal::invoke(body, args...);
  } catch (...) {
    return capture(into);
  }
}

// What the C++ call that opened a scope tells the tasks inside it.
struct catcher {
  slot thrown = nullptr;
  int uncaught = 0;  // how many exceptions were in flight then
};

inline catcher *catcher_of(task self) {
  return self ? static_cast<catcher *>(*weft__catcher(self)) : nullptr;
}

inline int uncaught_in(task self) {
  return std::uncaught_exceptions() + weft__forkers_uncaught(self);
}

// Whether the caller is, or is a job of, a destructor that an exception has reached since the
// task's scope opened. To throw there would end the process, so the scope's cancellation must not
// reach it.
inline bool is_unwinding(task self) {
  if (!self) self = weft_task_current();
  if (!self) return false;
  const int uncaught = uncaught_in(self);
  return uncaught && uncaught > (catcher_of(self) ? catcher_of(self)->uncaught : 0);
}

inline weft_duration patience(task self, weft_duration timeout) {
  return timeout == WEFT_FOREVER && is_unwinding(self) ? WEFT_UNINTERRUPTIBLE : timeout;
}

// A body in the frame of the call that waits for it.
template <class F>
struct joined {
  template <class... Args>
  WEFT__INLINE weft_status call(task self, void *arg, Args... args) noexcept {
    auto &join = *static_cast<joined *>(arg);
    return guard(&join.thrown, join.body, self, args...);
  }

  // A filled slot always comes with an error, so nothing is left to free otherwise.
  void finish(weft_status status) const {
    if (WEFT__RARELY(status)) raise(status, thrown);
  }

  F body;
  slot thrown = nullptr;
};

// The body of a scope, whose children's exceptions come here too.
template <class F>
struct opened {
  static weft_status call(task self, void *arg) noexcept {
    auto &root = *static_cast<opened *>(arg);
    root.scope.uncaught = uncaught_in(self);
    *weft__catcher(self) = &root.scope;
    return guard(&root.scope.thrown, root.body, self);
  }

  void finish(weft_status status) const {
    if (WEFT__RARELY(status)) raise(status, scope.thrown);
  }

  F &body;
  catcher scope = {};
};

inline void check_options(const weft_options &options) {
  if (options.copy || options.cleanup)
    throw error(weft_fail(WEFT_INVALID, 0, "a lambda's captures replace `copy` and `cleanup`"));
}

// Has `start`, which is weft_spawn or weft_submit, run a body that outlives the caller's frame.
template <class F, class Start>
void launch(F &&body, catcher *scope, weft_options options, Start start) {
  struct child {
    static weft_status call(task self, void *arg) noexcept {
      auto &own = *static_cast<child *>(arg);
      *weft__catcher(self) = own.scope;
      return guard(own.scope ? &own.scope->thrown : nullptr, own.body, self);
    }
    std::decay_t<F> body;
    catcher *scope;
  };
  check_options(options);
  if constexpr (std::is_trivially_copyable_v<child> && sizeof(child) <= WEFT_MAX_COPY &&
                alignof(child) <= alignof(max_align_t)) {
    child copied{std::forward<F>(body), scope};
    options.copy = sizeof copied;
    check(start(child::call, &copied, &options));
  } else {
    std::unique_ptr<child> owned(new child{std::forward<F>(body), scope});
    options.cleanup = [](void *arg, weft_status) { delete static_cast<child *>(arg); };
    weft_fn call_once = [](task self, void *arg) {
      return child::call(self, std::unique_ptr<child>(static_cast<child *>(arg)).get());
    };
    check(start(call_once, owned.get(), &options));
    static_cast<void>(owned.release());
  }
}

}  // namespace internal
}  // namespace weft

#endif
