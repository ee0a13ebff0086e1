#include "tests/cuda/fixture.h"
#include "tests/inspect/reading.h"

namespace {

using testing::HasSubstr;

template <class F>
bool Eventually(F condition) {
  for (int tries = 0; tries < 30'000; tries++) {
    if (condition()) return true;
    EXPECT_OK(weft_sleep(nullptr, WEFT_MILLISECOND));
  }
  return false;
}

bool Shows(const std::string &text) {
  return Snapshot().find(text) != std::string::npos;
}

TEST(InspectDevices, WaitingForAKernelIsNoDeadlock) {
  Rig rig({1}, {.streams = 1});
  Gate gate(rig);
  weft_event holding = {};
  auto launch = [&](weft_task *task) {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(gate.Block(stream));
    weft_event_set(&holding, WEFT_OK);
    return weft_stream_sync(task, &stream);
  };
  auto follow = [&](weft_task *task) {
    weft_stream stream;
    WEFT_TRY(weft_event_wait(task, &holding, WEFT_FOREVER));
    return Acquire(task, &stream);
  };
  std::thread looker([&] {
    EXPECT_TRUE(Eventually([] {
      return Shows("\"launcher\": parked, waits for GPU work") &&
             Shows("\"follower\": parked, waits for a pool");
    }));
    EXPECT_OK(weft_deadlock_check());
    EXPECT_THAT(Snapshot(WEFT_FORMAT_JSON),
                HasSubstr(R"("name":"launcher","state":"parked","group":"gpu0")"));
    gate.Open();
  });
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) {
    WEFT_TRY(Spawn(task, launch, {.name = "launcher"}));
    return Spawn(task, follow, {.name = "follower"});
  }));
  looker.join();
}

TEST(InspectDevices, AHandleAndAStreamTakenInOppositeOrdersAreNamed) {
  static const weft_handle_type type = {
      .name = "solvers", .count = 1, .create = [](void *, void **) { return weft_status{}; }};
  Rig rig({1}, {.streams = 1});
  weft_pool *pools[2] = {rig.streams(0)};
  EXPECT_OK(weft_handle_pool(rig.device(0), &type, &pools[1]));
  weft_event holding[2] = {};
  auto take = [&](int first) {
    return [&, first](weft_task *task) {
      weft_lease lease;
      WEFT_TRY(weft_pool_acquire(task, pools[first], WEFT_FOREVER, &lease));
      weft_event_set(&holding[first], WEFT_OK);
      WEFT_TRY(weft_event_wait(task, &holding[!first], WEFT_FOREVER));
      return weft_pool_acquire(task, pools[!first], WEFT_FOREVER, &lease);
    };
  };
  weft_status report = WEFT_OK;
  weft_status status = rig.OnDevice(0, [&](weft_task *task) {
    WEFT_TRY(Spawn(task, take(0), {.name = "stream first"}));
    WEFT_TRY(Spawn(task, take(1), {.name = "handle first"}));
    Eventually([&] { return (report = weft_deadlock_check()) != WEFT_OK; });
    return report;
  });
  EXPECT_EQ(status, report);
  for (const char *name : {"stream first", "handle first", "gpu0 solvers", "stream"}) {
    EXPECT_ERROR(report, WEFT_FAILED, name);
  }
  rig.TakeReports();
}

TEST(InspectDevices, ATraceShowsGpuWorkOnItsStreamsRow) {
  NEEDS("jq");
  Rig rig({1});
  Gate gate(rig);
  EXPECT_OK(weft_trace_start(0));
  auto launch = [&](weft_task *task) {
    weft_stream stream;
    weft_completion completion;
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(gate.Block(stream));
    WEFT_TRY(weft_stream_leave(&stream, &completion));
    WEFT_TRY(weft_sleep(task, 5 * WEFT_MILLISECOND));
    gate.Open();
    return weft_completion_wait(task, completion);
  };
  EXPECT_OK(rig.OnDevice(0, launch, {.name = "launcher"}));
  EXPECT_EQ(
      Jq(".traceEvents | (map(select(.name == \"thread_name\")) | INDEX(.tid)) as $rows |"
         "map(select(.cat == \"span\") | [$rows[.tid | tostring].args.name, .name, .dur > 5000])",
         StopTrace()),
      R"([["gpu0 stream","launcher",true]])");
}

}  // namespace
