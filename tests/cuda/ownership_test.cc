// Device leases that jobs, loop bodies and flow steps take.
#include <weft/blas_lease.h>

#include "tests/cuda/fixture.h"
#include "tests/runtime/ways.h"

namespace {

using Member = std::function<weft_status(weft_task *, size_t)>;

weft_status Pair(const way &way, weft_task *task, Member member) {
  auto call = [](weft_task *t, void *f, size_t i) { return (*static_cast<Member *>(f))(t, i); };
  return way.run(task, call, &member);
}

weft_status Tree(const way &way, weft_task *task, int depth, const Body &leaf) {
  if (depth == 0) return leaf(task);
  return Pair(way, task, [&](weft_task *t, size_t) { return Tree(way, t, depth - 1, leaf); });
}

TEST_P(Devices, SixteenJobsRunOutOfMemoryWhileTheyHoldCublasLeases) {
  const Rig rig(GetParam(), {.handles = 2, .memory_cap = size_t{256} << 20});
  const Body leaf = [](weft_task *task) {
    weft_blas_lease lease;
    void *data = nullptr;
    WEFT_TRY(weft_blas_acquire(task, WEFT_UNINTERRUPTIBLE, &lease));
    std::ignore = weft_yield(task);  // so that the others start
    return weft_memory_alloc(task, &lease.stream, WEFT_MEMORY_DEVICE, size_t{1} << 30, &data);
  };
  for (const way &way : ways) {
    if (!(way.traits & CAN_FAIL) || way.traits & IS_FLOW) continue;
    SCOPED_TRACE(way.name);
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
      EXPECT_ERROR(Tree(way, task, 4, leaf), WEFT_FULL, "cap of");
      for (int i = 0; i < 2; i++) {
        weft_blas_lease lease;
        WEFT_TRY(weft_blas_acquire(task, 30 * WEFT_SECOND, &lease));
      }
      return WEFT_OK;
    }));
  }
}

TEST_P(Devices, ABufferBlamesOnlyItsStreamsHolderAndThatOnesJobs) {
  const Rig rig(GetParam());
  for (const way &way : ways) {
    if (!(way.traits & SIDE_BY_SIDE) || way.traits & IS_FLOW) continue;
    SCOPED_TRACE(way.name);
    for (size_t holder : {0U, 1U}) {
      weft_buffer *buffer = nullptr;
      weft_stream stream;
      weft_event held = {}, waiting = {};
      const auto write = [&](weft_task *task) {
        const weft_use use = {buffer, WEFT_WRITE};
        WEFT_TRY(Acquire(task, &stream));
        return weft_buffer_use(task, &stream, &use, 1);
      };
      const Body blamed = [&](weft_task *task) {
        EXPECT_ERROR(weft_buffer_wait(task, buffer, WEFT_READ), WEFT_INVALID, "still holds");
        return weft_yield(task);
      };
      const auto beside = [&](weft_task *task, size_t index) {
        if (index != holder) {
          WEFT_TRY(weft_event_wait(task, &held, WEFT_FOREVER));
          weft_event_set(&waiting, WEFT_OK);
          return weft_buffer_wait(task, buffer, WEFT_READ);
        }
        weft_event_set(&held, write(task));
        WEFT_TRY(weft_event_wait(task, &waiting, WEFT_FOREVER));
        WEFT_TRY(Tree(way, task, 2, blamed));
        return weft_stream_finish(task, &stream);
      };
      EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) {
        WEFT_TRY(weft_buffer_create(task, WEFT_MEMORY_PINNED, 64, &buffer));
        WEFT_TRY(Pair(way, task, beside));
        // The stream passes to the forker, and so does the blame.
        WEFT_TRY(Pair(way, task, [&](weft_task *t, size_t index) {
          WEFT_TRY(weft_yield(t));
          return index == holder ? write(t) : WEFT_OK;
        }));
        WEFT_TRY(blamed(task));
        WEFT_TRY(weft_stream_finish(task, &stream));
        return weft_buffer_destroy(task, buffer);
      }));
    }
  }
}

}  // namespace
