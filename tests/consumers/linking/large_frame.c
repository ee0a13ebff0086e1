// One frame is far larger than its task's stack and guard, and only its far end is written.
#include <weft/runtime.h>

static weft_status leap(weft_task *task, void *arg) {
  (void)task, (void)arg;
  volatile char frame[256 << 20];
  frame[0] = 0;
  return frame[0] ? weft_fail(WEFT_FAILED, 0, "the frame was overwritten") : WEFT_OK;
}

int main(void) {
  weft_runtime *runtime;
  return weft_runtime_create(NULL, &runtime) || weft_run(runtime, leap, NULL, NULL);
}
