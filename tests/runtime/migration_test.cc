// What follows a task from one thread to another.
#include <exception>
#include <stdexcept>

#include "tests/runtime/errno_probe.h"
#include "tests/runtime/fixture.h"

namespace {

class Migration : public SchedulerTest {
 protected:
  // Runs many copies of `body` at once. Each may call Hop, which changes its thread.
  void RunMany(const std::function<void(weft_task *, int)> &body) {
    other_ = AddGroup(2);
    EXPECT_OK(Run([&](weft_task *task) {
      for (int id = 0; id < 40; id++)
        EXPECT_OK(Spawn(task, [&body, id](weft_task *t) { body(t, id); }));
    }));
    EXPECT_EQ(std::uncaught_exceptions(), 0);
    EXPECT_FALSE(std::current_exception());
  }
  weft_group *Elsewhere(weft_task *task) { return weft_task_group(task) == host ? other_ : host; }
  void Hop(weft_task *task) { EXPECT_OK(weft_move(task, Elsewhere(task))); }

 private:
  weft_group *other_ = nullptr;
};
AT_EVERY_WORKER_COUNT(Migration);

TEST_P(Migration, TaskReadsErrnoResumesElsewhereAndMakesAFailingCall) {
  RunMany([&](weft_task *task, int id) {
    errno_probe probe = {};
    EXPECT_OK(probe_errno(task, Elsewhere(task), 1000 + id, &probe));
    EXPECT_EQ(probe.after_move, 1000 + id);
    EXPECT_EQ(probe.after_failing_call, EBADF);
  });
}

TEST_P(Migration, TaskParksInsideACatchBlock) {
  RunMany([&](weft_task *task, int id) {
    EXPECT_FALSE(std::current_exception());
    try {
      try {
        throw std::runtime_error(std::to_string(id));
      } catch (...) {
        Hop(task);
        EXPECT_OK(weft_yield(task));
        throw;
      }
    } catch (const std::runtime_error &error) {
      Hop(task);
      EXPECT_EQ(error.what(), std::to_string(id));
    }
    EXPECT_FALSE(std::current_exception());
  });
}

struct AtExit {
  ~AtExit() { call(); }  // NOLINT(bugprone-exception-escape): the tests' calls do not throw
  std::function<void()> call;
};

TEST_P(Migration, TaskParksInsideADestructorDuringUnwinding) {
  RunMany([&](weft_task *task, int id) {
    int unwinding = id % 2;
    try {
      AtExit hop = {[&] {
        Hop(task);
        EXPECT_EQ(std::uncaught_exceptions(), unwinding);
      }};
      EXPECT_EQ(std::uncaught_exceptions(), 0);
      if (unwinding) throw std::runtime_error("unwinding");
    } catch (const std::runtime_error &) {
      EXPECT_EQ(std::uncaught_exceptions(), 0);
    }
  });
}

TEST_P(Migration, TasksThatAnOutsideThreadRunsDoNotSeeItsException) {
  try {
    throw std::runtime_error("outside");
  } catch (const std::runtime_error &) {
    std::exception_ptr own = std::current_exception();
    EXPECT_OK(Run([](weft_task *task) {
      EXPECT_FALSE(std::current_exception());
      return weft_yield(task);
    }));
    EXPECT_TRUE(std::current_exception() == own);
  }
}

}  // namespace
