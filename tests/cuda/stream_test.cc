// Stream leases and completions.
#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include "tests/cuda/fixture.h"

namespace {

using std::chrono::milliseconds;

TEST_P(Devices, ManyTasksShareFewStreamsOneAtATime) {
  constexpr int kStreams = 3;
  constexpr int kTasks = 240;
  const Rig rig(GetParam(), {.streams = kStreams});
  const auto slots = static_cast<size_t>(rig.count()) * kStreams;
  uint64_t *counts = rig.Words(slots);
  // Two holders of one stream's counter at once would lose an increment, or race.
  const Body work = [&](weft_task *task) -> weft_status {
    weft_stream stream;
    const weft_lease given = weft_task_lease(task);
    WEFT_TRY(given.pool ? weft_stream_open(given, &stream) : Acquire(task, &stream));
    uint64_t *count = counts + static_cast<size_t>(weft_device_ordinal(stream.device)) * kStreams +
                      stream.lease.slot;
    const uint64_t before = (*count)++;
    WEFT_TRY(Mix(stream, count, {.add = 1}));
    if (before % 3 == 0) return weft_stream_finish(task, &stream);
    return before % 3 == 1 ? weft_stream_release(task, &stream) : WEFT_OK;
  };
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    for (int i = 0; i < kTasks; i++)
      WEFT_TRY(
          Spawn(task, work, {.group = rig.group(i), .needs = i % 3 ? nullptr : rig.streams(i)}));
    return WEFT_OK;
  }));
  uint64_t total = 0;
  for (size_t i = 0; i < slots; i++) total += counts[i];
  EXPECT_EQ(total, 2 * kTasks);
  for (int i = 0; i < rig.count(); i++) EXPECT_EQ(weft_pool_idle(rig.streams(i)), kStreams);
}

TEST_P(Devices, EachPriorityHasItsOwnStreams) {
  const Rig rig(GetParam(), {.streams = 1});
  const Body work = [&](weft_task *task) -> weft_status {
    std::vector<int> found;
    weft_stream stream;
    for (const auto priority : {WEFT_PRIORITY_HIGH, WEFT_PRIORITY_NORMAL, WEFT_PRIORITY_INHERIT}) {
      WEFT_TRY(weft_stream_acquire(task, priority, WEFT_NO_WAIT, &stream));
      WEFT_TRY(weft_cuda(cudaStreamGetPriority(stream.cuda, &found.emplace_back())));
    }
    EXPECT_LT(found[0], found[1]);
    EXPECT_LT(found[1], found[2]);
    EXPECT_ERROR(weft_stream_acquire(task, WEFT_PRIORITY_LOW, WEFT_NO_WAIT, &stream), WEFT_BUSY,
                 "");
    EXPECT_ERROR(weft_stream_acquire(task, WEFT_PRIORITY_HIGH, WEFT_MILLISECOND, &stream),
                 WEFT_TIMED_OUT, "");
    return WEFT_OK;
  };
  EXPECT_OK(rig.OnDevice(1, work, {.priority = WEFT_PRIORITY_LOW}));
}

TEST_P(Devices, AReleasedStreamReturnsAfterItsWork) {
  const Rig rig(GetParam(), {.streams = 1});
  Gate gate(rig);
  uint64_t *digits = rig.Words();
  weft_stream stream;
  weft_completion completion;
  EXPECT_OK(weft_device_push(rig.device(1)));
  EXPECT_OK(Acquire(nullptr, &stream));
  EXPECT_OK(gate.Block(stream));
  EXPECT_OK(Append(stream, digits, 1));
  EXPECT_OK(weft_completion_record(&stream, &completion));
  EXPECT_OK(weft_stream_release(nullptr, &stream));
  EXPECT_ERROR(weft_stream_acquire(nullptr, {}, WEFT_MILLISECOND, &stream), WEFT_TIMED_OUT, "");
  EXPECT_ERROR(weft_completion_query(completion), WEFT_BUSY, "not finished");
  gate.OpenSoon();
  EXPECT_OK(Acquire(nullptr, &stream));
  EXPECT_EQ(*digits, 1);
  EXPECT_OK(weft_completion_query(completion));
  EXPECT_OK(weft_stream_finish(nullptr, &stream));
  EXPECT_EQ(weft_pool_idle(rig.streams(1)), 1);
  EXPECT_OK(weft_device_pop());
}

TEST_P(Devices, AnOldCompletionStaysFinishedWhenItsMarkerIsReused) {
  const Rig rig(GetParam(), {.streams = 1});
  Gate gate(rig);
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    weft_stream stream;
    weft_completion old = {};
    WEFT_TRY(weft_completion_wait(task, old));
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(weft_completion_record(&stream, &old));
    WEFT_TRY(weft_completion_wait(task, old));
    WEFT_TRY(gate.Block(stream));
    weft_completion later;
    for (int i = 0; i < 4; i++) WEFT_TRY(weft_completion_record(&stream, &later));
    EXPECT_OK(weft_completion_query(old));
    EXPECT_OK(weft_completion_wait(task, old));
    gate.Open();
    while (weft_status_code(weft_completion_query(later)) == WEFT_BUSY) continue;
    return weft_completion_query(later);
  }));
}

TEST_P(Devices, ASharedStreamReturnsAfterItsLastHolder) {
  const Rig rig(GetParam(), {.streams = 1});
  uint64_t *count = rig.Words();
  weft_stream last;
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) -> weft_status {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    for (int i = 0; i < 8; i++) {
      weft_stream share;
      WEFT_TRY(weft_stream_share(nullptr, &stream, &share));
      const Body adopt = [share, count](weft_task *child) mutable {
        WEFT_TRY(weft_lease_adopt(child, &share.lease));
        return Mix(share, count, {.add = 1});
      };
      WEFT_TRY(Spawn(task, adopt));
    }
    return weft_stream_share(nullptr, &stream, &last);
  }));
  EXPECT_EQ(*count, 8);
  EXPECT_EQ(weft_pool_idle(rig.streams(1)), 0);
  EXPECT_OK(weft_stream_finish(nullptr, &last));
  EXPECT_EQ(weft_pool_idle(rig.streams(1)), 1);
}

TEST_P(Devices, AChainOfStreamsRunsInOrderAcrossDevices) {
  const Rig rig(GetParam());
  Gate gate(rig);
  uint64_t *digits = rig.Words();
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    weft_completion before = {};
    for (int i = 1; i <= 9; i++) {
      weft_stream stream;
      WEFT_TRY(weft_device_move(task, rig.device(i)));
      WEFT_TRY(Acquire(task, &stream));
      WEFT_TRY(i == 1 ? gate.Block(stream) : weft_stream_after(&stream, before));
      WEFT_TRY(Append(stream, digits, static_cast<uint64_t>(i)));
      WEFT_TRY(weft_stream_leave(&stream, &before));
    }
    gate.OpenSoon();
    WEFT_TRY(weft_completion_wait(task, before));
    EXPECT_EQ(*digits, 123456789);
    return WEFT_OK;
  }));
}

TEST_P(Devices, AStreamCanBeWaitedOnAndReleasedFromAnotherDevice) {
  const Rig rig(GetParam());
  uint64_t *digits = rig.Words();
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(Append(stream, digits, 1));
    WEFT_TRY(weft_device_move(task, rig.device(1)));
    WEFT_TRY(weft_stream_sync(task, &stream));
    EXPECT_EQ(*digits, 1);
    if (rig.count() > 1) {
      EXPECT_ERROR(Append(stream, digits, 2), WEFT_INVALID, "of device 0 was used on device 1");
      weft_stream again;
      EXPECT_ERROR(weft_stream_open(stream.lease, &again), WEFT_INVALID, "current device, 1");
    }
    WEFT_TRY(weft_stream_release(task, &stream));
    EXPECT_EQ(weft_device_current(), rig.device(1));
    EXPECT_EQ(CudaDevice(), weft_device_ordinal(rig.device(1)));
    return WEFT_OK;
  }));
}

TEST_P(Devices, WaitsForStreamsAndEventsThatOthersOwn) {
  const Rig rig(GetParam());
  std::array gates = {Gate(rig), Gate(rig)};
  uint64_t *digits = rig.Words();
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) -> weft_status {
    cudaStream_t theirs = nullptr;
    cudaEvent_t event = nullptr;
    WEFT_TRY(weft_cuda(cudaStreamCreateWithFlags(&theirs, cudaStreamNonBlocking)));
    WEFT_TRY(weft_cuda(cudaEventCreate(&event)));
    weft_stream stream;
    WEFT_TRY(weft_stream_borrow(task, theirs, &stream));
    WEFT_TRY(gates[0].Block(stream));
    WEFT_TRY(Append(stream, digits, 1));
    gates[0].OpenSoon();
    WEFT_TRY(weft_device_wait_stream(task, rig.device(1), theirs));
    EXPECT_EQ(*digits, 1);
    WEFT_TRY(gates[1].Block(stream));
    WEFT_TRY(Append(stream, digits, 2));
    WEFT_TRY(weft_cuda(cudaEventRecord(event, theirs)));
    WEFT_TRY(weft_stream_release(task, &stream));
    WEFT_TRY(weft_device_move(task, rig.device(0)));
    gates[1].OpenSoon();
    WEFT_TRY(weft_device_wait_event(task, rig.device(1), event));
    EXPECT_EQ(*digits, 12);
    if (rig.count() > 1) {
      EXPECT_ERROR(weft_stream_borrow(task, theirs, &stream), WEFT_INVALID, "borrowed on device 0");
    }
    WEFT_TRY(weft_cuda(cudaEventDestroy(event)));
    return weft_cuda(cudaStreamDestroy(theirs));
  }));
}

TEST_P(Devices, MisuseOfAStreamIsNamed) {
  const Rig rig(GetParam(), {.streams = 1});
  weft_stream stream = {};
  EXPECT_ERROR(Acquire(nullptr, &stream), WEFT_INVALID, "needs a current device");
  EXPECT_ERROR(weft_stream_release(nullptr, &stream), WEFT_INVALID, "never leased");
  EXPECT_ERROR(weft_device_wait_event(nullptr, rig.device(0), nullptr), WEFT_INVALID, "NULL");
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    EXPECT_ERROR(weft_stream_borrow(task, cudaStreamPerThread, &stream), WEFT_INVALID, "PerThread");
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(weft_stream_release(task, &stream));
    weft_stream next;
    WEFT_TRY(Acquire(task, &next));
    EXPECT_ERROR(weft_stream_release(task, &stream), WEFT_INVALID, "already released");
    EXPECT_ERROR(weft_stream_finish(task, &stream), WEFT_INVALID, "already released");
    EXPECT_ERROR(weft_stream_sync(task, &stream), WEFT_INVALID, "already released");
    EXPECT_ERROR(Append(stream, nullptr, 1), WEFT_INVALID, "already released");
    EXPECT_ERROR(weft_stream_open(stream.lease, &stream), WEFT_INVALID, "not held");
    WEFT_TRY(weft_move(task, weft_runtime_host(rig.runtime())));
    EXPECT_ERROR(weft_stream_check(&next), WEFT_INVALID, "no current device");
    return weft_stream_finish(task, &next);
  }));
}

TEST_P(Devices, ACaptureThatIsLeftOpenDoesNotReachTheNextHolder) {
  const Rig rig(GetParam(), {.streams = 1});
  uint64_t *digits = rig.Words();
  const Body leave_open = [&](weft_task *task) -> weft_status {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(weft_cuda(cudaStreamBeginCapture(stream.cuda, cudaStreamCaptureModeThreadLocal)));
    EXPECT_ERROR(weft_stream_sync(task, &stream), WEFT_INVALID, "being captured");
    return Append(stream, digits, 1);
  };
  EXPECT_ERROR(rig.OnDevice(0, leave_open), WEFT_INVALID, "released while it was being captured");
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    return Append(stream, digits, 2);
  }));
  EXPECT_EQ(*digits, 2);
}

TEST_P(Devices, PollingDoesNotBreakSomebodysCapture) {
  const Rig rig(GetParam());
  Gate gate(rig);
  uint64_t *digits = rig.Words();
  weft_stream busy;
  weft_stream captured;
  weft_completion pending;
  EXPECT_OK(weft_device_push(rig.device(0)));
  EXPECT_OK(Acquire(nullptr, &busy));
  EXPECT_OK(Acquire(nullptr, &captured));
  EXPECT_OK(gate.Block(busy));
  EXPECT_OK(weft_stream_leave(&busy, &pending));
  EXPECT_EQ(cudaStreamBeginCapture(captured.cuda, cudaStreamCaptureModeGlobal), cudaSuccess);
  weft_stream borrowed;
  EXPECT_OK(weft_stream_borrow(nullptr, captured.cuda, &borrowed));
  EXPECT_OK(Append(borrowed, digits, 1));
  EXPECT_OK(weft_stream_release(nullptr, &borrowed));
  gate.OpenSoon();
  EXPECT_OK(weft_completion_wait(nullptr, pending));
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(captured.cuda, &graph), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  EXPECT_OK(weft_stream_finish(nullptr, &captured));
  EXPECT_OK(weft_device_pop());
}

TEST_P(Devices, ACancelledScopeEndsOnlyAfterItsKernels) {
  constexpr int kTasks = 3;
  const Rig rig(GetParam());
  uint64_t *written = rig.Words(kTasks);
  for (int way = 0; way < kTasks; way++) {
    Gate gate(rig);
    weft_event launched = {};
    const Body child = [&](weft_task *task) -> weft_status {
      weft_stream stream;
      WEFT_TRY(Acquire(task, &stream));
      WEFT_TRY(gate.Block(stream));
      WEFT_TRY(Append(stream, written + way, 1));
      weft_event_set(&launched, WEFT_OK);
      if (way == 0) return weft_stream_finish(task, &stream);
      if (way == 1) return weft_stream_release(task, &stream);
      return weft_sleep(task, WEFT_FOREVER);
    };
    const Body parent = [&](weft_task *task) -> weft_status {
      WEFT_TRY(Spawn(task, child, {.group = rig.group(way)}));
      WEFT_TRY(weft_event_wait(task, &launched, WEFT_FOREVER));
      weft_cancel(task);
      gate.OpenSoon();
      return weft_cancelled(task);
    };
    EXPECT_ERROR(rig.OnHost(parent), WEFT_CANCELLED, "");
    EXPECT_EQ(written[way], 1) << way;
  }
}

TEST_P(Devices, AScopeWhoseBodyFailsWithAStreamEndsOnlyAfterItsKernel) {
  const Rig rig(GetParam());
  Gate gate(rig);
  uint64_t *written = rig.Words();
  const Body body = [&](weft_task *task) -> weft_status {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(gate.Block(stream));
    WEFT_TRY(Append(stream, written, 1));
    weft_cancel(task);
    gate.OpenSoon();
    return weft_cancelled(task);
  };
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) {
    EXPECT_ERROR(Scope(task, body), WEFT_CANCELLED, "");
    EXPECT_EQ(*written, 1);
    return WEFT_OK;
  }));
}

TEST_P(Devices, DestroyWaitsForWorkThatNoTaskOwns) {
  Rig rig(GetParam());
  Gate gate(rig);
  bool ran = false;
  weft_stream stream;
  EXPECT_OK(weft_device_push(rig.device(1)));
  EXPECT_OK(Acquire(nullptr, &stream));
  EXPECT_OK(gate.Block(stream));
  const cudaHostFn_t note = [](void *flag) { *static_cast<bool *>(flag) = true; };
  EXPECT_EQ(cudaLaunchHostFunc(stream.cuda, note, &ran), cudaSuccess);
  EXPECT_OK(weft_stream_release(nullptr, &stream));
  EXPECT_OK(weft_device_pop());
  gate.OpenSoon();
  rig.Destroy();
  EXPECT_TRUE(ran);
}

TEST(Streams, ALeaseThatOutlivesItsRuntimeIsReported) {
  static weft_stream stream;  // keeps what the runtime leaves behind reachable
  Rig rig({1});
  EXPECT_OK(rig.OnDevice(0, [](weft_task *task) {
    WEFT_TRY(Acquire(task, &stream));
    return weft_lease_detach(&stream.lease);
  }));
  rig.Destroy();
  const std::vector<weft_status> reports = rig.TakeReports();
  ASSERT_EQ(reports.size(), 1);
  EXPECT_ERROR(reports[0], WEFT_INVALID, "outlived");
  EXPECT_ERROR(weft_memory_free(&stream, &stream), WEFT_CLOSED, "destroyed");
  EXPECT_ERROR(weft_stream_finish(nullptr, &stream), WEFT_CLOSED, "destroyed");
}

TEST(Streams, SlowWorkDoesNotHoldUpItsCompany) {
  const Rig rig({1}, {.workers = 1, .streams = 16});
  if (!rig.has_workers()) GTEST_SKIP() << "the gate would stop the whole device";
  Gate gate(rig);
  uint64_t *counts = rig.Words(8);
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    weft_completion slow;
    std::array<weft_completion, 8> quick{};
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(gate.Block(stream));
    WEFT_TRY(weft_stream_leave(&stream, &slow));
    for (uint64_t round = 1; round <= 20; round++) {
      for (size_t i = 0; i < quick.size(); i++) {
        WEFT_TRY(Acquire(task, &stream));
        WEFT_TRY(Mix(stream, counts + i, {.add = 1}));
        WEFT_TRY(weft_stream_leave(&stream, &quick.at(i)));
      }
      for (size_t i = 0; i < quick.size(); i++) {
        WEFT_TRY(weft_completion_wait(task, quick.at(i)));
        EXPECT_EQ(counts[i], round);
      }
    }
    EXPECT_ERROR(weft_completion_query(slow), WEFT_BUSY, "not finished");
    gate.Open();
    return weft_completion_wait(task, slow);
  }));
}

TEST(Streams, SharesHaveALimit) {
  const Rig rig({1});
  EXPECT_OK(rig.OnDevice(0, [](weft_task *task) -> weft_status {
    weft_stream stream;
    weft_stream share;
    WEFT_TRY(Acquire(task, &stream));
    for (int i = 0; i < WEFT_MAX_SHARES; i++) WEFT_TRY(weft_stream_share(task, &stream, &share));
    EXPECT_ERROR(weft_stream_share(task, &stream, &share), WEFT_FULL, "16384 shares");
    return WEFT_OK;
  }));
}

TEST(Streams, WaitingOnALongKernelLeavesTheCoresIdle) {
  const Rig rig({1});
  if (!rig.has_workers()) GTEST_SKIP() << "the debug scheduler has no idle workers";
  Gate gate(rig);
  std::thread meter([&] {
    std::this_thread::sleep_for(milliseconds(250));
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(milliseconds(500));
    // No thread spins. polling_test.cc counts the queries, and gpu_long_wait gives the figure.
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
    gate.Open();
  });
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(gate.Block(stream));
    return weft_stream_finish(task, &stream);
  }));
  meter.join();
}

TEST(Streams, AreRecycledWhileEveryWorkerIsBusy) {
  const Rig rig({1}, {.workers = 2, .streams = 1});
  if (!rig.has_workers()) GTEST_SKIP() << "the debug scheduler has no workers to keep busy";
  std::array gates = {Gate(rig), Gate(rig), Gate(rig), Gate(rig), Gate(rig)};
  const BusyWorkers busy(rig);
  EXPECT_OK(weft_device_push(rig.device(0)));
  weft_stream stream;
  EXPECT_OK(Acquire(nullptr, &stream));
  for (Gate &gate : gates) {
    EXPECT_OK(gate.Block(stream));
    weft_completion completion;
    EXPECT_OK(weft_stream_leave(&stream, &completion));
    std::this_thread::sleep_for(milliseconds(20));
    gate.Open();
    EXPECT_OK(weft_completion_wait(nullptr, completion));
    EXPECT_OK(weft_stream_acquire(nullptr, {}, WEFT_NO_WAIT, &stream));
  }
  EXPECT_OK(weft_stream_finish(nullptr, &stream));
  EXPECT_OK(weft_device_pop());
}

}  // namespace
