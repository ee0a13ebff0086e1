// Stops in a debugger with two tasks parked and one running.
#include <signal.h>
#include <weft/runtime.h>

static weft_event never;

__attribute__((noinline)) static weft_status await_reply(weft_task *task, int attempt) {
  volatile int marker = attempt * 111;
  weft_task_describe_waits(task, "a reply");
  WEFT_TRY(weft_event_wait(task, &never, WEFT_FOREVER));
  return marker ? WEFT_OK : weft_yield(task);
}

static weft_status ask(weft_task *task, void *arg) {
  (void)arg;
  WEFT_TRY(await_reply(task, 7));
  return weft_yield(task);
}

static weft_status doze(weft_task *task, void *arg) {
  (void)arg;
  WEFT_TRY(weft_sleep(task, 1000 * WEFT_SECOND));
  return weft_yield(task);
}

static weft_status stop(weft_task *task, void *arg) {
  WEFT_TRY(weft_spawn(task, ask, arg, &(weft_options){.name = "asker"}));
  WEFT_TRY(weft_spawn(task, doze, arg, &(weft_options){.name = "dozer"}));
  WEFT_TRY(weft_yield(task));
  raise(SIGTRAP);
  weft_cancel(task);
  return WEFT_OK;
}

int main(void) {
  weft_runtime *runtime = NULL;
  if (weft_runtime_create(&(weft_runtime_options){.schedule = WEFT_SCHEDULE_FIFO}, &runtime)) {
    return 1;
  }
  weft_status status = weft_run(runtime, stop, NULL, &(weft_options){.name = "stopper"});
  weft_runtime_destroy(runtime);
  return weft_status_code(status) != WEFT_CANCELLED;
}
