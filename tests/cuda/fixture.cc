#include "tests/cuda/fixture.h"

#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "tests/cuda/kernels.h"
#include "tests/cuda/machine.h"
#include "tools/testing/backend.h"

namespace {

weft_kernel mix = {.image = kernels, .name = "mix"};
weft_kernel wait_for = {.image = kernels, .name = "wait_for"};
constexpr weft_launch kOneThread = {.grid = {1}, .block = {1}};
constexpr uint64_t kSeed = 7;

weft_status Call(weft_task *task, void *body) {
  return (*static_cast<Body *>(body))(task);
}

// CUDA loads a kernel at its first launch, and may wait for running kernels to do it.
weft_status LoadKernels(weft_task * /*task*/) {
  for (weft_kernel *kernel : {&mix, &wait_for}) {
    cudaKernel_t loaded = nullptr;
    cudaFuncAttributes attributes{};
    WEFT_TRY(weft_kernel_load(kernel, &loaded));
    WEFT_TRY(weft_cuda(cudaFuncGetAttributes(&attributes, static_cast<const void *>(loaded))));
  }
  return WEFT_OK;
}

[[noreturn]] void RunAndExit(const std::function<void()> &test) {
  test();
  const testing::TestResult *result =
      testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int i = 0; i < result->total_part_count(); i++) std::cerr << result->GetTestPartResult(i);
  std::_Exit(result->Failed() ? 1 : 0);
}

std::vector<Machine> Machines() {
  if (!weft_test_simulated()) return {{1}, {1, WEFT_SCHEDULE_RANDOM}};
  return {
      {1}, {2}, {8}, {1, WEFT_SCHEDULE_FIFO}, {2, WEFT_SCHEDULE_LIFO}, {8, WEFT_SCHEDULE_RANDOM}};
}

std::string Name(const testing::TestParamInfo<Machine> &info) {
  const std::array<std::string, 4> schedules = {"parallel", "fifo", "lifo", "random"};
  return schedules.at(info.param.schedule) +
         (weft_test_simulated() ? std::to_string(info.param.devices) : "");
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(On, Devices, testing::ValuesIn(Machines()), Name);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Devices);

testing::AssertionResult Succeeded(weft_status status) {
  return status ? testing::AssertionFailure() << status->message : testing::AssertionSuccess();
}

testing::AssertionResult Failed(weft_status status, weft_code code, const char *words) {
  if (status && status->code == code && std::strstr(status->message, words))
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "code " << weft_status_code(status) << ": " << weft_status_message(status);
}

weft_status Spawn(weft_task *task, Body body, weft_options options) {
  auto *copy = new Body(std::move(body));
  options.cleanup = [](void *arg, weft_status) { delete static_cast<Body *>(arg); };
  const weft_fn call_once = [](weft_task *child, void *arg) {
    return (*std::unique_ptr<Body>(static_cast<Body *>(arg)))(child);
  };
  weft_status status = weft_spawn(task, call_once, copy, &options);
  if (status) delete copy;
  return status;
}

weft_status Scope(weft_task *task, Body body, weft_scope_options options) {
  return weft_scope_run(task, Call, &body, &options);
}

weft_status Acquire(weft_task *task, weft_stream *stream) {
  return weft_stream_acquire(task, WEFT_PRIORITY_NORMAL, WEFT_FOREVER, stream);
}

weft_status Mix(const weft_stream &stream, uint64_t *out, Terms terms) {
  std::array<void *, 5> args = {&out, &terms.scale, &terms.plus, &terms.minus, &terms.add};
  return weft_kernel_launch(&stream, &mix, kOneThread, args.data());
}

weft_status Append(const weft_stream &stream, uint64_t *out, uint64_t digit) {
  return Mix(stream, out, {.scale = 10, .add = digit});
}

void LaunchBadly(const weft_stream &stream) {
  cudaKernel_t loaded = nullptr;
  EXPECT_OK(weft_kernel_load(&wait_for, &loaded));
  void *gate = nullptr;
  void *args = static_cast<void *>(&gate);
  EXPECT_NE(cudaLaunchKernel(static_cast<const void *>(loaded), 1, 4096, &args, 0, stream.cuda),
            cudaSuccess);
}

int CudaDevice() {
  int device = -1;
  EXPECT_EQ(cudaGetDevice(&device), cudaSuccess);
  return device;
}

void SkipUnderComputeSanitizer(const char *why) {
  if (!std::getenv("NV_SANITIZER_INJECTION_PORT_BASE")) return;
  [why] { GTEST_SKIP() << "under compute-sanitizer: " << why; }();
  throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, why});
}

void InFreshProcess(const std::function<void()> &test) {
  SkipUnderComputeSanitizer("a child process hangs there");
  if (weft_test_simulated())
    test();
  else
    EXPECT_EXIT(RunAndExit(test), testing::ExitedWithCode(0), "");
}

Rig::Rig(Machine machine, weft_cuda_options options) {
  machine_reset(machine.devices, machine.schedule, kSeed);
  const auto keep = [](void *arg, weft_status status) {
    auto *rig = static_cast<Rig *>(arg);
    const std::scoped_lock lock(rig->lock_);
    rig->reports_.push_back(status);
  };
  const weft_runtime_options runtime = {.host = {.workers = 2},
                                        .schedule = machine.schedule,
                                        .seed = kSeed,
                                        .on_error = keep,
                                        .on_error_arg = this};
  EXPECT_OK(weft_runtime_create(&runtime, &runtime_));
  EXPECT_OK(weft_cuda_enrol(runtime_, &options));
  for (int i = 0; i < count(); i++) EXPECT_OK(OnDevice(i, LoadKernels));
}

Rig::~Rig() {
  Destroy();
  for (weft_status status : reports_) EXPECT_OK(status);
}

void Rig::Destroy() {
  if (!runtime_) return;
  std::vector<int> healthy;
  for (int i = 0; i < count(); i++)
    if (!weft_device_fault(device(i))) healthy.push_back(weft_device_ordinal(device(i)));
  EXPECT_OK(weft_runtime_destroy(std::exchange(runtime_, nullptr)));
  for (const int ordinal : healthy) EXPECT_EQ(machine_resources(ordinal), 0) << ordinal;
}

weft_device *Rig::device(int index) const {
  return weft_device_at(runtime_, index % std::max(count(), 1));
}

weft_pool *Rig::streams(int index) const {
  return weft_stream_pool(device(index), WEFT_PRIORITY_NORMAL);
}

bool Rig::has_workers() const {
  return weft_group_workers(weft_runtime_host(runtime_)) > 0;
}

weft_status Rig::OnHost(Body body, weft_options options) const {
  return weft_run(runtime_, Call, &body, &options);
}

weft_status Rig::OnDevice(int index, Body body, weft_options options) const {
  options.group = group(index);
  return OnHost(std::move(body), options);
}

uint64_t *Rig::Words(size_t count) const {
  void *words = nullptr;
  EXPECT_OK(OnDevice(0, [&](weft_task *task) {
    return weft_memory_alloc(task, nullptr, WEFT_MEMORY_PINNED, count * sizeof(uint64_t), &words);
  }));
  if (words) std::memset(words, 0, count * sizeof(uint64_t));
  return static_cast<uint64_t *>(words);
}

std::vector<weft_status> Rig::TakeReports() {
  const std::scoped_lock lock(lock_);
  return std::exchange(reports_, {});
}

Gate::Gate(const Rig &rig)
    : word_(rig.Words()), stops_whole_device_(weft_test_simulated() && !rig.has_workers()) {
  SkipUnderComputeSanitizer("it may wait for a kernel that is held back");
}

Gate::~Gate() {
  if (opener_.joinable()) opener_.join();
}

weft_status Gate::Block(const weft_stream &stream) {
  void *args = static_cast<void *>(&word_);
  if (!stops_whole_device_) return weft_kernel_launch(&stream, &wait_for, kOneThread, &args);
  paused_ = weft_device_ordinal(stream.device);
  machine_pause(paused_, true);
  return WEFT_OK;
}

void Gate::Open() {
  if (stops_whole_device_)
    machine_pause(paused_, false);
  else
    machine_open_gate(word_);
}

void Gate::OpenSoon() {
  opener_ = std::thread([this] {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    Open();
  });
}

BusyWorkers::BusyWorkers(const Rig &rig)
    : starter_([&] {
        const Body hog = [this](weft_task *) {
          busy_.count_down();
          may_end_.wait();
          return WEFT_OK;
        };
        EXPECT_OK(rig.OnHost([&](weft_task *task) {
          WEFT_TRY(Spawn(task, hog, {.group = rig.group(0)}));
          return Spawn(task, hog, {.group = rig.group(0)});
        }));
      }) {
  busy_.wait();
}
