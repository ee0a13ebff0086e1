// fork() from code that a runtime is running.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/runtime/pairs.h"

namespace {

constexpr int kOwnExit = 42;

class ChildProcess : public SchedulerTest {
 protected:
  void SetUp() override {
    if (kThreadSanitized) GTEST_SKIP() << "ThreadSanitizer allows no thread in a forked child";
    SchedulerTest::SetUp();
    void *page =
        mmap(nullptr, sizeof *strays, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    strays = new (page) std::atomic<int>;
  }

  void TearDown() override {
    SchedulerTest::TearDown();
    if (strays) munmap(strays, sizeof *strays);
  }

  // Stands for work that only the parent may do.
  void ParentsWork() { *strays += getpid() != parent; }

  void QueueParentsWork(weft_task *task) {
    for (int i = 0; i < 20; i++) {
      auto work = [this](weft_task *t) {
        ParentsWork();
        EXPECT_OK(weft_sleep(t, kBrief));
        ParentsWork();
      };
      EXPECT_OK(i % 2 ? Spawn(task, work) : SubmitTo(runtime, work));
    }
  }

  static void UseOwnRuntimeAndExit() {
    weft_runtime *own = nullptr;
    weft_runtime_options options = {.host = {.workers = 2}};
    std::atomic<int> leaves = 0;
    auto leaf = [&](weft_task *task) { return leaves++, weft_sleep(task, kBrief); };
    bool failed = weft_task_current() || weft_runtime_create(&options, &own) ||
                  RunOn(own, [&](weft_task *task) { return Tree(ways[0], task, 3, leaf); }) ||
                  weft_runtime_destroy(own);
    _exit(failed || leaves != 8 ? 1 : kOwnExit);
  }

  // Returns in the child too, if `returns`.
  void ForkProcess(bool returns) {
    fflush(nullptr);
    pid_t child = fork();
    if (child == 0) {
      alarm(kPatience / WEFT_SECOND);
      if (!returns) UseOwnRuntimeAndExit();
      return;
    }
    int status = -1;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    EXPECT_TRUE(WIFEXITED(status)) << "signal " << WTERMSIG(status);
    if (!returns) {
      EXPECT_EQ(WEXITSTATUS(status), kOwnExit);
    }
  }

  // `body` forks the process. It runs as a submission and under weft_run, whose caller goes on in a
  // child that returns, with an error.
  void ExpectTheChildDoesNoneOfTheParentsWork(const std::function<void(weft_task *, bool)> &body) {
    for (bool returns : {false, true}) {
      auto root = [&](weft_task *task) {
        QueueParentsWork(task);
        body(task, returns);
      };
      EXPECT_OK(Finish(Submit(root)));
      ParentsWork();
      weft_status status = Run(root);
      if (getpid() != parent) {
        *strays += !Fails(status, WEFT_INVALID, "fork");
        UseOwnRuntimeAndExit();
      }
      EXPECT_OK(status);
      Start(workers());
      EXPECT_EQ(*strays, 0) << (returns ? "in a child that returns" : "");
    }
  }

  const pid_t parent = getpid();
  std::atomic<int> *strays = nullptr;
};
AT_WORKER_COUNTS(ChildProcess, 0, 1, 4);

TEST_P(ChildProcess, OfATask) {
  ExpectTheChildDoesNoneOfTheParentsWork([&](weft_task *, bool returns) { ForkProcess(returns); });
}

TEST_P(ChildProcess, OfAJobALoopBodyOrAFlowStep) {
  ForEachWay(0, [&](const way &way) {
    for (size_t forker : {0u, 1u}) {
      ExpectTheChildDoesNoneOfTheParentsWork([&](weft_task *task, bool returns) {
        EXPECT_OK(Pair(way, task, [&](weft_task *, size_t index) {
          index == forker ? ForkProcess(returns) : ParentsWork();
        }));
      });
    }
  });
}

TEST_P(ChildProcess, OfABlockingCall) {
  ExpectTheChildDoesNoneOfTheParentsWork([&](weft_task *task, bool returns) {
    EXPECT_OK(Blocking(task, [&] { ForkProcess(returns); }));
    ParentsWork();
  });
}

TEST_P(ChildProcess, ThatUsesItsTaskGetsAnError) {
  ExpectTheChildDoesNoneOfTheParentsWork([&](weft_task *task, bool returns) {
    ForkProcess(returns);
    if (getpid() == parent) return;
    auto work = [this](auto...) { ParentsWork(); };
    for (weft_status status : {weft_yield(task), weft_sleep(task, kBrief), Spawn(task, work),
                               For(task, 9, work), Blocking(task, work), Scope(task, work)}) {
      *strays += !Fails(status, WEFT_INVALID, "fork");
    }
  });
}

}  // namespace
