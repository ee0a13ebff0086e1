#include "tests/flow/device_fixture.h"

namespace {

using FailedEnqueue = DeviceFixture;

// The handler runs in the same task, and so before the task's end could release anything.
TEST_F(FailedEnqueue, ReleasesWhatItTookAndKeepsTheFlowsStream) {
  StartDevices({.host = {.workers = 2}}, 1);
  weft_mutex *mutex = nullptr;
  ASSERT_OK(weft_mutex_create(&mutex));
  const auto lock_and_fail = [](weft_task *task, void *arg, const weft_stream *) -> weft_status {
    WEFT_TRY(weft_mutex_lock(task, static_cast<weft_mutex *>(arg), WEFT_NO_WAIT));
    return &kBoom;
  };
  const auto lock = [](weft_task *task, void *arg, weft_status, weft_values *) {
    return weft_mutex_lock(task, static_cast<weft_mutex *>(arg), WEFT_NO_WAIT);
  };
  const auto failing = [&] { return weft_flow_enqueue(Increment(Just(0)), lock_and_fail, mutex); };
  EXPECT_EQ(Wait(weft_flow_upon_error(failing(), lock, mutex), gpu), "()");
  // This handler goes on with the stream that the failed step had.
  EXPECT_EQ(Wait(weft_flow_upon_error_kernel(failing(), &native_kernel, WEFT_NO_ARGS), gpu), "(7)");
  EXPECT_EQ(cells[0], 2);
  EXPECT_OK(weft_mutex_destroy(mutex));
}

}  // namespace
