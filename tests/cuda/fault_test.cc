// Kernels that fault. On a real GPU that ends the process's use of CUDA.
#include <weft/blas_lease.h>

#include <array>

#include "tests/cuda/fixture.h"

namespace {

void ExpectFault(weft_status status) {
  EXPECT_ERROR(status, WEFT_DEVICE, "");
  EXPECT_EQ(status ? status->native : 0, cudaErrorIllegalAddress);
}

weft_status Fault(const weft_stream &stream) {
  return Mix(stream, nullptr, {});
}

void FaultWithEveryKindOfWaiter(Machine machine) {
  const Rig rig(machine, {.streams = 1, .handles = 1});
  Gate gate(rig);
  uint64_t *word = rig.Words();
  weft_buffer *buffer = nullptr;
  weft_stream stream;
  weft_blas_lease blas;
  weft_completion earlier;
  weft_completion doomed;
  EXPECT_OK(weft_buffer_wrap(word, sizeof *word, &buffer));
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    WEFT_TRY(weft_blas_acquire(task, WEFT_NO_WAIT, &blas));
    WEFT_TRY(weft_lease_detach(&blas.stream.lease));
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(weft_completion_record(&stream, &earlier));
    WEFT_TRY(weft_completion_wait(task, earlier));
    const weft_use use = {buffer, WEFT_WRITE};
    WEFT_TRY(weft_buffer_use(task, &stream, &use, 1));
    WEFT_TRY(gate.Block(stream));
    WEFT_TRY(Fault(stream));
    return weft_stream_leave(&stream, &doomed);
  }));
  const std::array<Body, 5> waits = {
      [&](weft_task *task) { return weft_completion_wait(task, doomed); },
      [&](weft_task *task) { return weft_buffer_wait(task, buffer, WEFT_READ); },
      [&](weft_task *task) { return Acquire(task, &stream); },
      [&](weft_task *task) {
        weft_blas_lease second;
        return weft_blas_acquire(task, WEFT_FOREVER, &second);
      },
      [&](weft_task *) { return WEFT_OK; },  // needs a stream, so it never starts
  };
  std::array<weft_event, waits.size()> done{};
  const Body spawn_all = [&](weft_task *task) -> weft_status {
    for (size_t i = 0; i < waits.size(); i++) {
      weft_pool *needs = i + 1 == waits.size() ? rig.streams(0) : nullptr;
      WEFT_TRY(Spawn(task, waits.at(i), {.needs = needs, .done = &done.at(i)}));
    }
    gate.OpenSoon();
    return WEFT_OK;
  };
  ExpectFault(
      rig.OnDevice(0, [&](weft_task *t) { return Scope(t, spawn_all, {.keep_going = true}); }));
  for (weft_event &event : done) ExpectFault(weft_event_wait(nullptr, &event, WEFT_NO_WAIT));
  ExpectFault(weft_device_fault(rig.device(0)));
  ExpectFault(weft_completion_query(doomed));
  EXPECT_OK(weft_completion_query(earlier));
  ExpectFault(weft_blas_finish(nullptr, &blas));
  ExpectFault(weft_buffer_destroy(nullptr, buffer));
  EXPECT_OK(rig.OnHost([](weft_task *task) { return weft_yield(task); }));
}

TEST_P(Devices, AFaultFailsEveryWaiterAndSparesTheHost) {
  InFreshProcess([] { FaultWithEveryKindOfWaiter(GetParam()); });
}

TEST(Faults, AreFoundEvenIfTheHolderNeverLooks) {
  InFreshProcess([] {
    Rig rig({1}, {.streams = 1});
    if (!rig.has_workers()) GTEST_SKIP() << "the debug scheduler has no watchdog";
    weft_stream held;
    weft_stream wanted;
    EXPECT_OK(weft_device_push(rig.device(0)));
    EXPECT_OK(Acquire(nullptr, &held));
    EXPECT_OK(Fault(held));
    ExpectFault(weft_stream_acquire(nullptr, WEFT_PRIORITY_NORMAL, WEFT_SECOND, &wanted));
    EXPECT_OK(weft_stream_release(nullptr, &held));
    EXPECT_OK(weft_device_pop());
    const std::vector<weft_status> reports = rig.TakeReports();
    ASSERT_EQ(reports.size(), 1);
    ExpectFault(reports[0]);
  });
}

}  // namespace
