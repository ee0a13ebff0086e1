// exit() while tasks are at work. CUDA shuts down under them.
#include <weft/blas_lease.h>

#include <atomic>
#include <chrono>
#include <cstdlib>

#include "tests/cuda/fixture.h"
#include "tests/cuda/machine.h"

namespace {

constexpr int kTasks = 32;
std::atomic<int> rounds;

weft_status Round(weft_task *task, bool with_cublas) {
  weft_blas_lease lease;
  void *data = nullptr;
  const double factor = 2;
  WEFT_TRY(with_cublas ? weft_blas_acquire(task, WEFT_FOREVER, &lease)
                       : Acquire(task, &lease.stream));
  WEFT_TRY(weft_memory_alloc(task, &lease.stream, WEFT_MEMORY_DEVICE, 8, &data));
  WEFT_TRY(with_cublas
               ? weft_cublas(cublasDscal(lease.handle, 1, &factor, static_cast<double *>(data), 1))
               : Append(lease.stream, static_cast<uint64_t *>(data), 1));
  WEFT_TRY(weft_memory_free(&lease.stream, data));
  return rounds++ % 3 ? weft_stream_finish(task, &lease.stream)
                      : weft_stream_release(task, &lease.stream);
}

[[noreturn]] void ExitWhileWorking() {
  machine_reset(1, WEFT_SCHEDULE_PARALLEL, 0);
  // Registered before CUDA's own handlers, so it runs after them, as a slow destructor would.
  std::atexit([] {
    machine_unload();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
  });
  const weft_runtime_options options = {.host = {.workers = 4}};
  weft_runtime *runtime = nullptr;
  if (weft_runtime_create(&options, &runtime) || weft_cuda_enrol(runtime, nullptr)) std::abort();
  const weft_options there = {.group = weft_device_group(weft_device_default(runtime))};
  const weft_fn work = [](weft_task *task, void *with_cublas) -> weft_status {
    for (;;) WEFT_TRY(Round(task, with_cublas != nullptr));
  };
  for (int i = 0; i < kTasks; i++)
    if (weft_submit(runtime, work, i % 2 ? runtime : nullptr, &there, nullptr)) std::abort();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  while (rounds < 20 * kTasks) std::this_thread::yield();
  std::exit(0);
}

TEST(ExitDeathTest, TasksAtWorkPrintOneLineAtMost) {
  if (std::getenv("WEFT_SCHEDULE")) GTEST_SKIP() << "tasks would run only while this thread waits";
  SkipUnderComputeSanitizer("a child process hangs there");
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(ExitWhileWorking(), testing::ExitedWithCode(0), "^([^\n]*\n)?$");
}

}  // namespace
