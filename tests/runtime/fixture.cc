#include "tests/runtime/fixture.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <thread>

testing::AssertionResult Fails(weft_status status, weft_code code, const char *mention) {
  const char *message = weft_status_message(status);
  if (weft_status_code(status) == code && *message && strstr(message, mention))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "code " << weft_status_code(status) << ": " << message;
}

testing::AssertionResult Succeeds(weft_status status) {
  return Fails(status, WEFT_SUCCESS);
}

int Scaled(int usual, int full) {
  if (getenv("WEFT_TEST_FULL")) return full;
  return kSanitized ? (usual + 9) / 10 : usual;
}

namespace {

constexpr weft_duration kPollGap = 200 * WEFT_MICROSECOND;

bool Poll(const std::function<bool()> &condition, const std::function<void()> &pause) {
  for (weft_duration deadline = Now() + kPatience; !condition(); pause())
    if (Now() > deadline) return false;
  return true;
}

weft_status Nap(weft_task *task) {
  return weft_sleep(task, kPollGap);
}

}  // namespace

void Await(weft_task *task, const std::function<bool()> &condition) {
  EXPECT_TRUE(Poll(condition,
                   [&] { EXPECT_OK(task ? Scope(task, Nap, {.shielded = true}) : Nap(nullptr)); }));
}

bool Block(const std::function<bool()> &condition) {
  return Poll(condition, [] { usleep(kPollGap / WEFT_MICROSECOND); });
}

int64_t Median(size_t count, const std::function<int64_t()> &sample) {
  std::vector<int64_t> samples(count);
  std::ranges::generate(samples, sample);
  std::ranges::sort(samples);
  return samples[count / 2];
}

void Race(const std::function<void()> &one, const std::function<void()> &other) {
  std::atomic<int> ready = 0;
  auto start = [&](const std::function<void()> &side) {
    ready.fetch_add(1, std::memory_order_relaxed);
    for (int spins = 0; ready.load(std::memory_order_relaxed) < 2; spins++)
      if (spins > 20'000) usleep(1);
    side();
  };
  std::thread thread([&] { start(one); });
  start(other);
  thread.join();
}

void InOwnProcess(const std::function<void()> &body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto report = [] {
    const testing::TestResult &result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); i++) std::cerr << result.GetTestPartResult(i);
    _exit(result.Failed());
  };
  EXPECT_EXIT((body(), report()), testing::ExitedWithCode(0), "");
}

testing::AssertionResult HonoursPriorities(const std::string &order) {
  std::string first = order.substr(0, 96);
  auto turns = [&](char priority) { return std::count(first.begin(), first.end(), priority); };
  bool ranked = turns('H') >= 80 && order.rfind('H') < order.rfind('N') && order.back() == 'L';
  bool fair = turns('N') >= 96 / 32 && turns('L') >= 96 / 32;
  return testing::AssertionResult(order.size() == 300 && ranked && fair) << order;
}

weft_status Finish(weft_future *future) {
  weft_status status = weft_future_wait(nullptr, future, WEFT_FOREVER);
  weft_future_release(future);
  return status;
}

weft_status Hang(weft_task *task) {
  weft_event never = {};
  return weft_event_wait(task, &never, WEFT_FOREVER);
}

weft_pool *MakePool(size_t size) {
  weft_pool_options options = {.size = size, .name = "things"};
  weft_pool *pool = nullptr;
  EXPECT_OK(weft_pool_create(&options, &pool));
  return pool;
}

void Occupancy::Enter() {
  int inside = inside_.fetch_add(1, std::memory_order_relaxed) + 1;
  int peak = peak_.load(std::memory_order_relaxed);
  while (peak < inside && !peak_.compare_exchange_weak(peak, inside, std::memory_order_relaxed)) {
  }
}

void RuntimeTest::Start(int workers, weft_runtime_options options) {
  Stop();
  options.host.workers = workers;
  if (workers == 0 && options.schedule == WEFT_SCHEDULE_PARALLEL) {
    // GoogleTest prints this seed, and varies it under --gtest_shuffle.
    options.schedule = WEFT_SCHEDULE_RANDOM;
    if (GTEST_FLAG_GET(shuffle))
      options.seed = static_cast<uint64_t>(testing::UnitTest::GetInstance()->random_seed());
  }
  options.on_error = [](void *test, weft_status status) {
    EXPECT_OK(static_cast<RuntimeTest *>(test)->report_.exchange(status));
  };
  options.on_error_arg = this;
  ASSERT_OK(weft_runtime_create(&options, &runtime));
  host = weft_runtime_host(runtime);
}

void RuntimeTest::Stop() {
  EXPECT_OK(weft_runtime_destroy(runtime));
  runtime = nullptr;
}

void RuntimeTest::TearDown() {
  Stop();
  EXPECT_OK(TakeReport());
}

weft_group *RuntimeTest::AddGroup(int workers) {
  weft_group_options options = {.name = "other", .workers = workers};
  weft_group *group = nullptr;
  EXPECT_OK(weft_group_create(runtime, &options, &group));
  return group;
}

weft_status RuntimeTest::TakeReport() {
  return report_.exchange(nullptr);
}

void RuntimeTest::CountParks() {
  static constexpr weft_hooks hooks = {
      .on_park = [](void *test, weft_task *) -> void * {
        static_cast<RuntimeTest *>(test)->parked_++;
        return nullptr;
      },
      .on_resume = [](void *test, weft_task *,
                      void *) { static_cast<RuntimeTest *>(test)->parked_--; },
  };
  ASSERT_OK(weft_hooks_add(runtime, &hooks, this));
}

void RuntimeTest::AwaitParked(int count) {
  Await(nullptr, [&] { return parked_ == count; });
}
