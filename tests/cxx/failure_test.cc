// Exceptions that leave a body which holds something, and calls from destructors that they reach.
#include <vector>
#include <weft/runtime.hpp>

#include "tests/runtime/pairs.h"

namespace {

using Body = std::function<void(weft::task)>;

// Each calls `body` twice, unless it throws.
const std::pair<const char *, void (*)(weft::task, const Body &)> kForms[] = {
    {"fork_join", [](weft::task task, const Body &body) { weft::fork_join(task, body, body); }},
    {"fork_each",
     [](weft::task task, const Body &body) {
       weft::fork_each(task, 2, [&](weft::task t, size_t) { body(t); });
     }},
    {"for_ranges",
     [](weft::task task, const Body &body) {
       weft::for_ranges(task, 2, [&](weft::task t, size_t, size_t) { body(t); }, {nullptr, 1});
     }},
    {"reduce",
     [](weft::task task, const Body &body) {
       auto fold = [&](weft::task t, size_t, size_t) { return body(t), 1; };
       EXPECT_EQ(weft::reduce(task, 2, 0, fold, std::plus<>()), 2);
     }},
    {"scope_run",
     [](weft::task task, const Body &body) {
       weft::scope_run(task, [&](weft::task t) { weft::spawn(t, body), body(t); });
     }},
};

class CxxFailures : public HoldingTest {
 protected:
  // Runs `cleanup` in a destructor that a deadline's exception has reached.
  void AfterADeadline(const Body &cleanup) {
    struct Guard {
      ~Guard() { cleanup(task); }
      weft::task task;
      const Body &cleanup;
    };
    auto body = [&](weft::task task) {
      Guard guard{task, cleanup};
      weft::check(Hang(task));
    };
    weft::run(runtime, [&](weft::task task) {
      EXPECT_THROW(weft::scope_run(task, body, {kBrief}), weft::error);
    });
  }
};
AT_EVERY_WORKER_COUNT(CxxFailures);

TEST_P(CxxFailures, BodiesThrowWhileTheyHoldWhatTheOthersWant) {
  struct Custom {};
  // Through the C calls, so that no destructor releases them.
  Body leaf = [&](weft::task task) {
    weft_lease lease;
    weft::check(weft_pool_acquire(task, pool, WEFT_UNINTERRUPTIBLE, &lease));
    weft::check(weft_mutex_lock(task, mutex, WEFT_UNINTERRUPTIBLE));
    std::ignore = weft_yield(task);  // so that the others start
    throw Custom();
  };
  for (const auto &outer : kForms) {
    for (const auto &inner : kForms) {
      SCOPED_TRACE(std::string(inner.first) + " in " + outer.first);
      weft::run(runtime, [&](weft::task task) {
        EXPECT_THROW(outer.second(task, [&](weft::task t) { inner.second(t, leaf); }), Custom);
        EXPECT_EQ(weft_pool_idle(pool), 1);
        weft::lock lock(task, mutex, WEFT_NO_WAIT);
      });
    }
  }
}

TEST_P(CxxFailures, ADestructorLoopsAndLocksAfterADeadline) {
  for (const auto &outer : kForms) {
    for (const auto &inner : kForms) {
      SCOPED_TRACE(std::string(inner.first) + " in " + outer.first);
      int calls = 0;
      Body leaf = [&](weft::task task) {
        weft::lease lease(task, pool);
        weft::lock lock(task, mutex);
        std::ignore = weft_yield(task);  // so that the others start, and must wait
        calls++;
      };
      AfterADeadline([&](weft::task task) {
        leaf(task);
        outer.second(task, [&](weft::task t) { inner.second(t, leaf); });
      });
      EXPECT_EQ(calls, 5);
    }
  }
}

}  // namespace
