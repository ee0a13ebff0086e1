// Under WEFT_SCHEDULE, the runtime and the simulator together have one schedule for each seed.
#include <gtest/gtest.h>
#include <weft/cuda.h>
#include <weft/simulator.h>

#include <chrono>
#include <set>
#include <string>
#include <thread>

namespace {

// More than the streams, and enough for completions to be polled in batches.
constexpr int kActors = 16;

// Only one thread runs, so this needs no lock. A task appends its letter, and its kernels the
// capital one.
std::string history;
bool dawdle;

cudaError_t Note(const weft_simulator_launch *launch) {
  history += *static_cast<char *>(launch->arguments[0]);
  return cudaSuccess;
}

WEFT_SIMULATOR_KERNEL(note, Note, sizeof(char))

weft_kernel note = {"any image", "note"};

// A parallel loop on the host beside a kernel, as branches of a flow.
weft_status RunFlow(weft_task *task, char letter, char capital) {
  const auto range = [](weft_task *, void *arg, const weft_values *, size_t begin,
                        size_t end) -> weft_status {
    history.append(end - begin, *static_cast<char *>(arg));
    return WEFT_OK;
  };
  const weft_argument argument = WEFT_ARGUMENT(capital);
  weft_flow *branches[] = {
      weft_flow_bulk(weft_flow_just(nullptr), 3, range, &letter),
      weft_flow_launch(weft_flow_just(nullptr), &note, {dim3(1), dim3(1), 0}, &argument, 1)};
  return weft_flow_sync_wait(task, nullptr, weft_flow_when_all(branches, 2), nullptr);
}

weft_status Actor(weft_task *task, void *arg) {
  const char letter = *static_cast<char *>(arg);
  char capital = static_cast<char>(letter - 'a' + 'A');
  void *args[] = {&capital};
  for (int round = 0; round < 3; round++) {
    weft_stream stream;
    WEFT_TRY(weft_device_move(task, weft_device_at(weft_task_runtime(task), (letter + round) % 2)));
    WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_INHERIT, WEFT_FOREVER, &stream));
    history += letter;
    // Real time must have no say.
    if (dawdle && letter % 8 == round) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    for (int i = 0; i < 2; i++)
      WEFT_TRY(weft_kernel_launch(&stream, &note, {dim3(1), dim3(1), 0}, args));
    WEFT_TRY(round == 1 ? weft_stream_release(task, &stream) : weft_stream_finish(task, &stream));
    history += letter;
    if (letter % 2) WEFT_TRY(weft_sleep(task, WEFT_MICROSECOND * 100 * (letter % 5)));
  }
  return RunFlow(task, letter, capital);
}

weft_status SpawnActors(weft_task *task, void * /*arg*/) {
  const weft_options options = {.copy = 1};
  for (char letter = 'a'; letter < 'a' + kActors; letter++)
    WEFT_TRY(weft_spawn(task, Actor, &letter, &options));
  return WEFT_OK;
}

std::string History(const std::string &schedule, bool slowly) {
  setenv("WEFT_SCHEDULE", schedule.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  weft_simulator_reset(2);
  history.clear();
  dawdle = slowly;
  weft_runtime *runtime = nullptr;
  const weft_cuda_options options = {.streams = 6};
  weft_status status = weft_runtime_create(nullptr, &runtime);
  if (!status) status = weft_cuda_enrol(runtime, &options);
  if (!status) status = weft_run(runtime, SpawnActors, nullptr, nullptr);
  EXPECT_STREQ(weft_status_message(status), "ok");
  weft_runtime_destroy(runtime);
  unsetenv("WEFT_SCHEDULE");  // NOLINT(concurrency-mt-unsafe)
  EXPECT_EQ(history.size(), kActors * (3 * 4 + 4));
  return history;
}

TEST(Schedule, OneSeedGivesOneOrderOfTasksKernelsCompletionsAndTimers) {
  std::set<std::string> seen;
  for (int seed = 1; seed <= 20; seed++) {
    const std::string schedule = "random:" + std::to_string(seed);
    const std::string first = History(schedule, false);
    EXPECT_EQ(History(schedule, true), first) << schedule;
    seen.insert(first);
  }
  EXPECT_EQ(seen.size(), 20);
  for (const char *schedule : {"fifo", "lifo"})
    EXPECT_EQ(History(schedule, false), History(schedule, true)) << schedule;
}

TEST(Schedule, TheSeedThatIsPrintedRepeatsTheRun) {
  testing::internal::CaptureStderr();
  const std::string first = History("random", false);
  const std::string said = testing::internal::GetCapturedStderr();
  const size_t start = said.find("random:");
  ASSERT_NE(start, std::string::npos) << said;
  const size_t end = said.find_first_not_of("0123456789", start + 7);
  EXPECT_EQ(History(said.substr(start, end - start), false), first);
}

}  // namespace
