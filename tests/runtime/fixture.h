// What the runtime's tests share: a runtime at each worker count, and ways to wait for a state
// that do not depend on how fast the machine is.
#ifndef WEFT_TESTS_RUNTIME_FIXTURE_H_
#define WEFT_TESTS_RUNTIME_FIXTURE_H_

#include <gtest/gtest.h>
#include <weft/runtime.h>

#include <atomic>
#include <functional>

#include "tests/runtime/closures.h"
#include "tests/runtime/process.h"

testing::AssertionResult Fails(weft_status status, weft_code code, const char *mention = "");
testing::AssertionResult Succeeds(weft_status status);

#define EXPECT_OK(call) EXPECT_TRUE(Succeeds(call))
#define ASSERT_OK(call) ASSERT_TRUE(Succeeds(call))
// The optional third argument is a word that the message must contain.
#define EXPECT_FAILS(...) EXPECT_TRUE(Fails(__VA_ARGS__))
#define ASSERT_FAILS(...) ASSERT_TRUE(Fails(__VA_ARGS__))

inline constexpr weft_error kFirstError = {WEFT_FAILED, 1, "first"};
inline constexpr weft_error kSecondError = {WEFT_FAILED, 2, "second"};

// A wait that is meant to run out, and one that runs out only if the test has failed.
inline constexpr weft_duration kBrief = 2 * WEFT_MILLISECOND;
inline constexpr weft_duration kPatience = 30 * WEFT_SECOND;

// `full` if WEFT_TEST_FULL is set. Otherwise `usual`, or a tenth of it under a sanitizer.
int Scaled(int usual, int full);
inline int Scaled(int usual) {
  return Scaled(usual, 10 * usual);
}

// Waits through Weft until `condition` holds, so the debug scheduler runs meanwhile.
void Await(weft_task *task, const std::function<bool()> &condition);

// Waits without calling Weft, so a task keeps its worker. Returns whether `condition` came to hold.
bool Block(const std::function<bool()> &condition);

// The median of a fixed number of samples, which a few that load has spoilt cannot move.
int64_t Median(size_t count, const std::function<int64_t()> &sample);

// Calls both at as nearly the same moment as two threads can.
void Race(const std::function<void()> &one, const std::function<void()> &other);

// Runs `body` in a fresh process, whose failures become this test's.
void InOwnProcess(const std::function<void()> &body);

// Checks the order in which a backlog of 100 tasks at each priority was served, given as a string
// of H, N and L.
testing::AssertionResult HonoursPriorities(const std::string &order);

// Waits for the future, and releases it.
weft_status Finish(weft_future *future);

// A task body that ends only when it is cancelled, and returns why.
weft_status Hang(weft_task *task);

weft_pool *MakePool(size_t size);

// Counts the callers that are inside a section at once. It orders nothing, so that
// ThreadSanitizer still judges the section by what Weft does.
class Occupancy {
 public:
  void Enter();
  void Leave() { inside_.fetch_sub(1, std::memory_order_relaxed); }
  int peak() const { return peak_.load(std::memory_order_relaxed); }

 private:
  std::atomic<int> inside_ = 0, peak_ = 0;
};

// A test that starts its own runtime. An error that reaches `on_error` fails it, unless it takes
// that error with TakeReport.
class RuntimeTest : public testing::Test {
 protected:
  // Replaces the runtime. Zero workers select the debug scheduler.
  void Start(int workers, weft_runtime_options options = {});
  void Stop();
  void TearDown() override;

  template <class F>
  weft_status Run(F f, const weft_options &options = {}) {
    return RunOn(runtime, f, options);
  }

  template <class F>
  weft_future *Submit(F f, const weft_options &options = {}) {
    weft_future *future = nullptr;
    EXPECT_OK(SubmitTo(runtime, f, options, &future));
    return future;
  }

  weft_group *AddGroup(int workers = 1);
  weft_status TakeReport();

  // Counts the tasks that are parked, through hooks. Call it before they start.
  void CountParks();
  void AwaitParked(int count);

  weft_runtime *runtime = nullptr;
  weft_group *host = nullptr;

 private:
  std::atomic<weft_status> report_ = nullptr;
  std::atomic<int> parked_ = 0;
};

class SchedulerTest : public RuntimeTest, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override { Start(workers()); }
  static int workers() { return GetParam(); }
};

#define AT_WORKER_COUNTS(suite, ...) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(__VA_ARGS__), testing::PrintToStringParamName())
#define AT_EVERY_WORKER_COUNT(suite) AT_WORKER_COUNTS(suite, 0, 1, 2, 4, 8, 64)

#endif
