// Runtimes with devices, and C++ shorthands for the C API.
#ifndef WEFT_TESTS_CUDA_FIXTURE_H_
#define WEFT_TESTS_CUDA_FIXTURE_H_

#include <gtest/gtest.h>
#include <weft/cuda.h>

#include <functional>
#include <latch>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

testing::AssertionResult Succeeded(weft_status status);
testing::AssertionResult Failed(weft_status status, weft_code code, const char *words);

#define EXPECT_OK(call) EXPECT_TRUE(Succeeded(call))
#define EXPECT_ERROR(call, code, words) EXPECT_TRUE(Failed(call, code, words))

using Body = std::function<weft_status(weft_task *)>;

weft_status Spawn(weft_task *task, Body body, weft_options options = {});
weft_status Scope(weft_task *task, Body body, weft_scope_options options = {});
weft_status Acquire(weft_task *task, weft_stream *stream);

// Enqueues *out = *out * scale + *plus - *minus + add.
struct Terms {
  uint64_t scale = 1;
  const uint64_t *plus = nullptr;
  const uint64_t *minus = nullptr;
  uint64_t add = 0;
};
weft_status Mix(const weft_stream &stream, uint64_t *out, Terms terms);

// Appends a decimal digit, so that a result spells the order of launches.
weft_status Append(const weft_stream &stream, uint64_t *out, uint64_t digit);

// Launches with no stream check and too many threads, and ignores the error as <<<...>>> does.
void LaunchBadly(const weft_stream &stream);

int CudaDevice();

// Ends the test by an exception, so it must be called on the test's own stack.
void SkipUnderComputeSanitizer(const char *why);

// Runs `test` in a process that has not used CUDA, where that matters: on a real GPU. Skips
// the test under compute-sanitizer.
void InFreshProcess(const std::function<void()> &test);

struct Machine {
  int devices;  // how many to simulate
  weft_schedule schedule = WEFT_SCHEDULE_PARALLEL;
};

// A runtime on a fresh machine, which it must leave as it found it.
class Rig {
 public:
  explicit Rig(Machine machine, weft_cuda_options options = {});
  Rig(const Rig &) = delete;
  Rig &operator=(const Rig &) = delete;
  ~Rig();

  void Destroy();
  [[nodiscard]] weft_runtime *runtime() const { return runtime_; }
  [[nodiscard]] int count() const { return weft_device_count(runtime_); }
  [[nodiscard]] weft_device *device(int index) const;  // wraps around
  [[nodiscard]] weft_group *group(int index) const { return weft_device_group(device(index)); }
  [[nodiscard]] weft_pool *streams(int index) const;
  [[nodiscard]] bool has_workers() const;

  weft_status OnHost(Body body, weft_options options = {}) const;
  weft_status OnDevice(int index, Body body, weft_options options = {}) const;

  // Zeroed words that the host and every device can use.
  [[nodiscard]] uint64_t *Words(size_t count = 1) const;

  // Takes the errors that nobody waited for. Any that are left fail the test.
  std::vector<weft_status> TakeReports();

 private:
  weft_runtime *runtime_ = nullptr;
  std::mutex lock_;
  std::vector<weft_status> reports_;
};

// Holds back work until it is opened. Making one skips the test under compute-sanitizer.
class Gate {
 public:
  explicit Gate(const Rig &rig);
  Gate(const Gate &) = delete;
  Gate &operator=(const Gate &) = delete;
  ~Gate();

  // Under the debug scheduler the simulator runs kernels on the caller's thread, so none may wait.
  [[nodiscard]] bool stops_whole_device() const { return stops_whole_device_; }
  weft_status Block(const weft_stream &stream);
  void Open();
  void OpenSoon();  // from another thread, after waiters have had time to return too early

 private:
  uint64_t *word_;
  bool stops_whole_device_;
  int paused_ = -1;
  std::thread opener_;
};

// Keeps both workers of the first device in a long task for as long as it lasts.
class BusyWorkers {
 public:
  explicit BusyWorkers(const Rig &rig);
  BusyWorkers(const BusyWorkers &) = delete;
  BusyWorkers &operator=(const BusyWorkers &) = delete;
  ~BusyWorkers() { may_end_.count_down(); }

 private:
  std::latch busy_{2};
  std::latch may_end_{1};
  std::jthread starter_;
};

// Cases that run on every machine in fixture.cc.
class Devices : public testing::TestWithParam<Machine> {};

#endif
