// A join cannot fail, so it may take a worker's last stack. These are that worker's ways on.
#include <vector>

#include "tests/injection/ledger.h"
#include "tests/runtime/fixture.h"

namespace {

class Stackless : public RuntimeTest {
 protected:
  static constexpr int kTasks = 20;

  // Queues tasks that each join on `go`, and then lets them start with nothing to be had.
  void Crowd() {
    Start(1);
    weft_runtime_pause(runtime);
    auto join = [this](weft_task *task) {
      started++;
      return weft_event_wait(task, &go, WEFT_UNINTERRUPTIBLE);
    };
    weft_options options = {.cleanup = [](void *, weft_status) { cleanups++; }};
    cleanups = 0;
    for (int i = 0; i < kTasks; i++) futures.push_back(Submit(join, options));
    ledger_refuse(0, 1L << 40);
    weft_runtime_resume(runtime);
  }

  void TearDown() override {
    ledger_refuse(0, 0);
    RuntimeTest::TearDown();
  }

  static inline std::atomic<int> cleanups;
  std::atomic<int> started = 0;
  weft_event go = {};
  std::vector<weft_future *> futures;
};

TEST_F(Stackless, AWorkerResumesParkedTasksAndReusesTheirStacks) {
  long refusals = ledger_read().refusals;
  Crowd();
  EXPECT_TRUE(Block([&] { return ledger_read().refusals > refusals; }));
  EXPECT_LT(started, kTasks);
  weft_event_set(&go, WEFT_OK);
  for (weft_future *future : futures) {
    EXPECT_OK(weft_future_wait(nullptr, future, WEFT_UNINTERRUPTIBLE));
    weft_future_release(future);
  }
}

TEST_F(Stackless, IfNoParkedTaskEndsTheUnstartedOnesFail) {
  Crowd();
  EXPECT_TRUE(Block([&] { return started + cleanups == kTasks; }));
  ledger_refuse(0, 0);
  weft_event_set(&go, WEFT_OK);
  int failed = 0;
  for (weft_future *future : futures) {
    weft_status status = Finish(future);
    failed += status != WEFT_OK;
    EXPECT_TRUE(!status || Fails(status, WEFT_NO_MEMORY, "stack"));
  }
  EXPECT_GT(failed, 0);
  EXPECT_EQ(failed, cleanups);
}

}  // namespace
