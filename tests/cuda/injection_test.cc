// Fails each CUDA call, allocation, mapping and thread in turn, on the simulator.
#include <weft/blas_lease.h>
#include <weft/simulator.h>

#include <algorithm>
#include <array>

#include "tests/cuda/fixture.h"
#include "tests/cuda/machine.h"
#include "tests/injection/ledger.h"

namespace {

// Uses every feature on two devices, and leaves 1234 in `digits` unless it fails.
struct Tour {
  weft_runtime *runtime = nullptr;
  weft_buffer *buffer = nullptr;
  uint64_t digits = 0;

  weft_status Step(weft_task *task, uint64_t digit) const {
    WEFT_TRY(weft_device_move(task, weft_device_at(runtime, digit % 2 ? 0 : 1)));
    weft_blas_lease lease;
    void *scratch = nullptr;
    const weft_use use = {buffer, WEFT_WRITE};
    auto *word = static_cast<uint64_t *>(weft_buffer_data(buffer));
    WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
    weft_stream share = lease.stream;
    if (digit == 3) WEFT_TRY(weft_stream_share(task, &lease.stream, &share));
    WEFT_TRY(weft_buffer_use(task, &share, &use, 1));
    WEFT_TRY(
        weft_memory_alloc(task, &share, static_cast<weft_memory_kind>(digit % 3), 8, &scratch));
    WEFT_TRY(Mix(share, word, {.scale = digit == 1 ? 0U : 10U, .add = digit}));
    WEFT_TRY(weft_memory_copy(&share, scratch, word, 8));
    WEFT_TRY(weft_memory_free(&share, scratch));
    return digit == 3 ? weft_stream_finish(task, &share) : WEFT_OK;
  }

  weft_status Walk(weft_task *task) {
    WEFT_TRY(weft_device_move(task, nullptr));
    WEFT_TRY(weft_buffer_create(task, WEFT_MEMORY_PINNED, 8, &buffer));
    std::array<weft_event, 4> done{};
    const Body steps = [&](weft_task *parent) -> weft_status {
      for (uint64_t i = 0; i < done.size(); i++) {
        WEFT_TRY(Spawn(parent, [this, i](weft_task *t) { return Step(t, i + 1); },
                       {.done = &done.at(i)}));
        WEFT_TRY(weft_event_wait(parent, &done.at(i), WEFT_FOREVER));
      }
      return WEFT_OK;
    };
    WEFT_TRY(Scope(task, steps));
    weft_stream stream;
    WEFT_TRY(weft_stream_borrow(task, cudaStreamLegacy, &stream));
    WEFT_TRY(weft_stream_finish(task, &stream));
    WEFT_TRY(weft_buffer_wait(task, buffer, WEFT_READ));
    digits = *static_cast<uint64_t *>(weft_buffer_data(buffer));
    return weft_memory_trim(task, weft_task_device(task));
  }

  weft_status Run(weft_schedule schedule) {
    const weft_runtime_options options = {.host = {.workers = 1}, .schedule = schedule};
    const weft_cuda_options cuda = {.streams = 2, .handles = 1};
    const weft_fn walk = [](weft_task *task, void *tour) {
      return static_cast<Tour *>(tour)->Walk(task);
    };
    WEFT_TRY(weft_runtime_create(&options, &runtime));
    weft_status status = weft_cuda_enrol(runtime, &cuda);
    if (!status) status = weft_run(runtime, walk, this, nullptr);
    weft_status freed = weft_buffer_destroy(nullptr, buffer);
    EXPECT_OK(weft_runtime_destroy(runtime));
    return status ? status : freed;
  }
};

// If shutting down cannot synchronize, its last frees are still queued when it returns.
void Drain(int device) {
  EXPECT_EQ(cudaSetDevice(device), cudaSuccess);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

// Fails the `nth` call of `function`, and returns whether the tour got that far.
bool FailCall(weft_schedule schedule, const char *function, uint64_t nth, int *errors) {
  machine_reset(2, schedule, 0);
  weft_simulator_fail_call(function, nth, cudaErrorUnknown);
  Tour tour;
  weft_status status = tour.Run(schedule);
  const bool reached = !weft_simulator_failure_armed();
  *errors += status != WEFT_OK;
  weft_simulator_fail_call(nullptr, 0, cudaSuccess);
  for (const int device : {0, 1}) Drain(device);
  SCOPED_TRACE(testing::Message() << "call " << nth << ": " << weft_status_message(status));
  // A failure in asking about captures, or in shutting down, changes no result.
  EXPECT_TRUE(status ? reached : tour.digits == 1234);
  EXPECT_EQ(machine_resources(0) + machine_resources(1), 0);
  return reached;
}

TEST(Injected, AnyCudaCallCanFailWithNothingLeakedLostOrHung) {
  int errors = 0;
  for (uint64_t nth = 1; FailCall(WEFT_SCHEDULE_FIFO, nullptr, nth, &errors); nth++)
    ASSERT_FALSE(HasFailure());
  EXPECT_GT(errors, 80);
}

// Workers poll any number of times, so here calls are counted by name.
TEST(Injected, CallsThatOnlyWorkersMakeCanFailToo) {
  int errors = 0;
  for (const char *function : {"cudaEventCreateWithFlags", "cudaStreamCreateWithFlags",
                               "cudaEventRecord", "cudaEventQuery"}) {
    for (uint64_t nth = 1; nth <= 6; nth++)
      FailCall(WEFT_SCHEDULE_PARALLEL, function, nth, &errors);
  }
  EXPECT_GT(errors, 12);
}

TEST(Injected, AFailedRecordOrQueryStillWaitsForTheWork) {
  for (const char *function : {"cudaEventRecord", "cudaEventQuery"}) {
    const Rig rig({1});
    if (!rig.has_workers()) GTEST_SKIP() << "the gate would stop the thread that must open it";
    Gate gate(rig);
    uint64_t *word = rig.Words();
    const Body work = [&](weft_task *task) {
      weft_stream stream;
      WEFT_TRY(Acquire(task, &stream));
      WEFT_TRY(gate.Block(stream));
      weft_simulator_fail_call(function, 1, cudaErrorUnknown);
      gate.OpenSoon();
      return Append(stream, word, 1);
    };
    EXPECT_ERROR(rig.OnDevice(0, work), WEFT_DEVICE, function);
    EXPECT_EQ(*word, 1);
  }
}

// The tour with the `nth` request refused. The simulator's own requests count too, as a driver's
// that runs out of memory.
ledger Refuse(weft_schedule schedule, long nth, int *errors) {
  machine_reset(2, WEFT_SCHEDULE_FIFO, 0);
  const ledger before = ledger_read();
  ledger_refuse(nth, 1);
  Tour tour;
  weft_status status = tour.Run(schedule);
  ledger_refuse(0, 0);
  machine_reset(2, WEFT_SCHEDULE_FIFO, 0);
  const ledger after = ledger_read();
  *errors += status != WEFT_OK;
  EXPECT_TRUE(status ? after.refusals > before.refusals : tour.digits == 1234)
      << weft_status_message(status);
  EXPECT_EQ(after.threads, before.threads);
  return {.refusals = after.refusals - before.refusals, .blocks = after.blocks - before.blocks};
}

TEST(Injected, AnyAllocationCanFailWithNothingLeakedLostOrHung) {
  for (const auto schedule : {WEFT_SCHEDULE_FIFO, WEFT_SCHEDULE_PARALLEL}) {
    int errors = 0;
    ledger change = {.refusals = 1};
    for (long nth = 0; change.refusals && !HasFailure(); nth++) {
      SCOPED_TRACE(nth);
      change = Refuse(schedule, nth, &errors);
      // An error's record is made once and kept, whereas a leak comes back each time.
      for (int tries = 0; tries < 4 && change.blocks > 0; tries++)
        change = Refuse(schedule, nth, &errors);
      EXPECT_LE(change.blocks, 0);
    }
    EXPECT_GT(errors, 50);
  }
}

TEST(Injected, AWarmLeaseAllocatesNothing) {
  const Rig rig({1, WEFT_SCHEDULE_FIFO}, {.streams = 1});
  EXPECT_OK(rig.OnDevice(0, [](weft_task *task) -> weft_status {
    weft_stream stream;
    const auto requests_of = [](const std::function<void()> &step) {
      for (int i = 0; i < 4; i++) step();
      const long before = ledger_read().requests;
      for (int i = 0; i < 100; i++) step();
      return ledger_read().requests - before;
    };
    const long leased = requests_of([&] {
      EXPECT_OK(Acquire(task, &stream));
      EXPECT_OK(weft_stream_finish(task, &stream));
    });
    // What the simulator itself asks for to record an event.
    cudaEvent_t event = nullptr;
    WEFT_TRY(weft_cuda(cudaEventCreate(&event)));
    WEFT_TRY(Acquire(task, &stream));
    EXPECT_EQ(leased,
              requests_of([&] { EXPECT_OK(weft_cuda(cudaEventRecord(event, stream.cuda))); }));
    return weft_cuda(cudaEventDestroy(event));
  }));
}

// Ends eight holds with no park in between, so that the only worker finds them all at one poll.
weft_status EightAtOnce(weft_task *task, uint64_t *counts) {
  for (int i = 0; i < 8; i++) {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(Mix(stream, counts + i, {.add = 1}));
  }
  return WEFT_OK;
}

TEST(Injected, ABatchThatCudaRefusesLosesNothing) {
  const Rig rig({1}, {.workers = 1});
  if (!rig.has_workers()) GTEST_SKIP() << "the debug scheduler makes no batches";
  uint64_t *counts = rig.Words(8);
  uint64_t rounds = 0;
  for (uint64_t nth = 1; nth <= 4; nth++) {
    weft_simulator_fail_call("cudaStreamWaitEvent", nth, cudaErrorUnknown);
    // Another thread may poll between two releases, and then there is no batch.
    for (int tries = 0; tries < 1000 && weft_simulator_failure_armed(); tries++) {
      EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) {
        WEFT_TRY(weft_yield(task));  // from the outside thread to the worker
        return EightAtOnce(task, counts);
      }));
      EXPECT_EQ(std::count(counts, counts + 8, ++rounds), 8);
    }
    EXPECT_FALSE(weft_simulator_failure_armed());
  }
}

}  // namespace
