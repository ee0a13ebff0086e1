
#include "cuda/device/selection.h"

#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/base/errors.h"
#include "cuda/device/device.h"
#include "cuda/device/list.h"

// A thread gains a level when it enters a device's group, and another while it runs a task. Only a
// task that blocks its thread to run another runtime's tasks goes deeper.
enum { MAX_LEVELS = 16 };

// On the heap, from the first push to the last pop, so that parking has nothing to allocate.
struct pushes {
  int count;
  weft_status parked_error;
  weft_device *devices[WEFT_MAX_SELECTIONS];
};

struct level {
  weft_device *base;  // the group's device
  struct pushes *pushes;
  weft_status error;  // taken out of cudaGetLastError, and not yet returned
  bool is_task;
};

struct thread {
  weft_device *current;
  // What to go back to when no device is current.
  CUcontext foreign;
  CUstreamCaptureMode foreign_mode;
  int depth;
  struct level levels[MAX_LEVELS];
};

// Opaque to the compiler, which would otherwise keep the address across a park.
__attribute__((noinline)) static struct thread *this_thread(void) {
  static _Thread_local struct thread thread;
  struct thread *address = &thread;
  __asm__ volatile("" : "+r"(address));
  return address;
}

static struct level *top(struct thread *thread) {
  return &thread->levels[thread->depth];
}

// See capture.h. A thread that chose relaxed mode stays in it.
static void save_foreign(struct thread *thread, const struct weft__driver *driver) {
  driver->get_context(&thread->foreign);
  thread->foreign_mode = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  driver->swap_capture_mode(&thread->foreign_mode);
  if (thread->foreign_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
    driver->swap_capture_mode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
}

static void restore_foreign(struct thread *thread, const struct weft__driver *driver) {
  driver->swap_capture_mode(&thread->foreign_mode);
  driver->set_context(thread->foreign);
}

static weft_device *select_on(struct thread *thread, weft_device *device) {
  weft_device *was = thread->current;
  if (device == was) return was;
  if (!was) save_foreign(thread, &device->driver);
  if (device)
    device->driver.set_context(device->context);
  else
    restore_foreign(thread, &was->driver);
  thread->current = device;
  return was;
}

static void select_top(struct thread *thread) {
  const struct pushes *pushes = top(thread)->pushes;
  select_on(thread, pushes ? pushes->devices[pushes->count - 1] : top(thread)->base);
}

weft_device *weft__select(weft_device *device) {
  return select_on(this_thread(), device);
}

weft_device *weft_device_current(void) {
  return this_thread()->current;
}

weft_status weft__device_require(const char *what, weft_device **device) {
  *device = weft_device_current();
  if (*device) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0,
                   "%s needs a current device: run in a device's group, or push one", what);
}

static void collect_error(struct thread *thread) {
  cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess || error == cudaErrorNotReady) return;
  weft_status status = weft_cuda_status(error, "a launch or an unchecked CUDA call");
  top(thread)->error = weft__first(top(thread)->error, status);
}

void weft__keep_last_error(void) {
  struct thread *thread = this_thread();
  if (thread->current) collect_error(thread);
}

weft_status weft__take_last_error(void) {
  struct thread *thread = this_thread();
  weft__keep_last_error();
  weft_status error = top(thread)->error;
  top(thread)->error = WEFT_OK;
  return error;
}

weft_status weft_device_push(weft_device *device) {
  struct thread *thread = this_thread();
  struct level *level = top(thread);
  if (!device) return weft_fail(WEFT_INVALID, 0, "the device to push is NULL");
  if (!level->is_task && weft_task_current())
    return weft_fail(WEFT_INVALID, 0, "this task started before its runtime enrolled devices");
  if (!level->pushes) level->pushes = calloc(1, sizeof *level->pushes);
  if (!level->pushes) return weft__no_host_memory("a device selection");
  if (level->pushes->count == WEFT_MAX_SELECTIONS)
    return weft_fail(WEFT_FULL, 0, "%d devices are already pushed", WEFT_MAX_SELECTIONS);
  // Host tasks do not look at the last error, so one that is there now may be anybody's.
  if (level->is_task && !thread->current) cudaGetLastError();
  level->pushes->devices[level->pushes->count++] = device;
  select_top(thread);
  return WEFT_OK;
}

weft_status weft_device_pop(void) {
  struct thread *thread = this_thread();
  struct level *level = top(thread);
  if (!level->pushes) return weft_fail(WEFT_INVALID, 0, "no device is pushed");
  if (level->is_task) collect_error(thread);
  if (--level->pushes->count == 0) {
    free(level->pushes);
    level->pushes = NULL;
  }
  select_top(thread);
  return WEFT_OK;
}

static void enter(struct thread *thread, struct level level) {
  if (thread->depth + 1 == MAX_LEVELS) {
    fputs("weft: too many runtimes are nested on one thread\n", stderr);
    abort();
  }
  thread->levels[++thread->depth] = level;
  select_top(thread);
}

// Also undoes a stray cudaSetDevice, which must not reach the next task.
static struct level leave(struct thread *thread) {
  const weft_device *device = thread->current;
  if (device) {
    collect_error(thread);
    CUcontext context = NULL;
    device->driver.get_context(&context);
    if (context != device->context) device->driver.set_context(device->context);
  }
  const struct level level = thread->levels[thread->depth--];
  if (level.is_task) nvtxRangePop();
  select_top(thread);
  return level;
}

void weft__on_enter(void *device) {
  struct thread *thread = this_thread();
  collect_error(thread);
  enter(thread, (struct level){.base = device});
}

void weft__on_leave(void *device) {
  (void)device;
  free(leave(this_thread()).pushes);
}

// What a parked task carries: its pushes, or else its error with this bit set.
enum { ERROR_TAG = 1 };

void weft__on_resume(void *list, weft_task *task, void *saved) {
  struct level level = {.base = weft__device_list_find(list, weft_task_group(task)),
                        .is_task = true};
  if ((uintptr_t)saved & ERROR_TAG) {
    level.error = (weft_status)((uintptr_t)saved - ERROR_TAG);
  } else if (saved) {
    level.pushes = saved;
    level.error = level.pushes->parked_error;
  }
  struct thread *thread = this_thread();
  if (level.pushes && !thread->current) cudaGetLastError();  // as in weft_device_push
  nvtxRangePushA(weft_task_name(task));
  enter(thread, level);
}

void *weft__on_park(void *list, weft_task *task) {
  (void)list, (void)task;
  const struct level level = leave(this_thread());
  if (!level.pushes) return (void *)((uintptr_t)level.error + ERROR_TAG);
  level.pushes->parked_error = level.error;
  return level.pushes;
}

void weft__on_start(void *list, weft_task *task) {
  weft__on_resume(list, task, NULL);
}

weft_status weft__on_end(void *list, weft_task *task) {
  (void)list, (void)task;
  const struct level level = leave(this_thread());
  if (level.pushes) free(level.pushes);
  return level.error;
}

void weft__ranges_init(void) {
  nvtxInitialize(NULL);
}
