#include <unistd.h>

#include "tests/inspect/fixture.h"

namespace {

using Traces = Scene;
AT_WORKER_COUNTS(Traces, 0, 1, 4);

// Viewers drop slices that overlap on a row.
constexpr const char *kOverlaps =
    "[.traceEvents | map(select(.ph == \"X\")) | group_by(.tid)[] | sort_by(.ts, .dur) |"
    "  . as $row | range(1; length) | select($row[.].ts + 0.0005 < $row[. - 1].ts + $row[. - "
    "1].dur)"
    "] | length";

TEST_P(Traces, ShowEachStretchOfATaskAndEachPark) {
  NEEDS("jq");
  ASSERT_OK(weft_trace_start(0));
  EXPECT_OK(Run([](weft_task *task) {
    for (int i = 0; i < 20; i++) {
      WEFT_TRY(
          Spawn(task, [](weft_task *child) { return weft_yield(child); }, {.name = "\"kid\""}));
    }
    return weft_sleep(task, 20 * WEFT_MILLISECOND);
  }));
  std::string trace = StopTrace();
  EXPECT_EQ(
      Jq("[.traceEvents[] | select(.name == \"\\\"kid\\\"\") | .args | [.resumed, .parks_for]]"
         "| group_by(.) | map([length] + .[0])",
         trace),
      R"([[20,false,"its turn"],[20,true,null]])");
  EXPECT_EQ(Jq("[.traceEvents[] | select(.cat == \"park\" and .args.waits_for == \"a timer\")] |"
               "[map(.ph), .[1].ts > .[0].ts]",
               trace),
            R"([["b","e"],true])");
  EXPECT_EQ(Jq(kOverlaps, trace), "0");
  EXPECT_EQ(Jq(".otherData.dropped_events", trace), "0");
}

class TracesWithWorkers : public Scene {};
AT_WORKER_COUNTS(TracesWithWorkers, 2);

TEST_P(TracesWithWorkers, ShowWorkersStealsAndSleep) {
  NEEDS("jq");
  ASSERT_OK(weft_trace_start(0));
  EXPECT_OK(Finish(Submit([](weft_task *task) {
    std::atomic<bool> stolen = false;
    return Fork(
        task, [&](weft_task *) { Block([&] { return stolen.load(); }); },
        [&](weft_task *) { stolen = true; });
  })));
  std::string trace = StopTrace();
  EXPECT_EQ(Jq("[.traceEvents[] | select(.name == \"thread_name\").args.name]", trace),
            R"(["host worker 0","host worker 1"])");
  // Rows count from 1, so this says that the victim is the other worker.
  EXPECT_EQ(Jq("[.traceEvents[] | select(.name == \"steal\") | .tid + .args.from] | unique", trace),
            "[2]");
  EXPECT_EQ(Jq("any(.traceEvents[]; .name == \"asleep\")", trace), "true");
  EXPECT_EQ(Jq(".groups[0].steals > 0", Snapshot(WEFT_FORMAT_JSON)), "true");
}

TEST_P(TracesWithWorkers, ShowATaskThatBeganBeforeAndOneThatEndsAfter) {
  NEEDS("jq");
  std::string trace;
  EXPECT_OK(Run([](weft_task *) { return weft_trace_start(0); }, {.name = "early"}));
  EXPECT_OK(Run([&](weft_task *) { trace = StopTrace(); }, {.name = "late"}));
  EXPECT_EQ(Jq("[.traceEvents[] | select(.cat == \"task\") | [.name, .ts == 0]]", trace),
            R"([["early",true],["late",false]])");
}

TEST(Spans, ShareARowAndNeverOverlap) {
  NEEDS("jq");
  EXPECT_EQ(weft_trace_clock(), 0);
  ASSERT_OK(weft_trace_start(0));
  int disks[2];
  int64_t began = weft_trace_clock();
  usleep(1000);
  weft_trace_span(&disks[0], "disk", "read", began);
  weft_trace_span(&disks[0], "disk", "write", began);
  weft_trace_span(&disks[1], "disk", nullptr, began);
  weft_trace_span(&disks[1], "disk", "from before the trace", 0);
  std::string trace = StopTrace();
  EXPECT_EQ(Jq("[.traceEvents[1:][] | .args.name // .name]", trace),
            R"(["disk","read","write","disk 2",""])");
  EXPECT_EQ(Jq(".traceEvents[2].dur >= 1000", trace), "true");
  EXPECT_EQ(Jq(kOverlaps, trace), "0");
}

TEST(Spans, PastTheLimitAreCountedAndDropped) {
  NEEDS("jq");
  for (size_t limit : {1u, 64u, 100u}) {
    ASSERT_OK(weft_trace_start(limit));
    for (int i = 0; i < 1000; i++) weft_trace_span(nullptr, "row", "span", weft_trace_clock());
    EXPECT_EQ(Jq("[([.traceEvents[] | select(.ph == \"X\")] | length), .otherData.dropped_events] |"
                 "map(tostring) | join(\" \")",
                 StopTrace()),
              std::to_string(limit) + " " + std::to_string(1000 - limit));
  }
}

TEST(TraceMisuse, IsAnError) {
  EXPECT_FAILS(weft_trace_stop(stderr), WEFT_INVALID, "no trace");
  EXPECT_FAILS(weft_trace_start(SIZE_MAX), WEFT_INVALID, "max_events");
  ASSERT_OK(weft_trace_start(10));
  EXPECT_FAILS(weft_trace_start(10), WEFT_BUSY, "already");
  FILE *full = fopen("/dev/full", "w");
  EXPECT_FAILS(weft_trace_stop(full), WEFT_LIBRARY, "No space");
  fclose(full);
  EXPECT_EQ(weft_trace_clock(), 0);
}

}  // namespace
