// An enrolled GPU, which lasts as long as its runtime, and the choice of the current one.
#ifndef WEFT_DEVICE_H_
#define WEFT_DEVICE_H_

#include <weft/types.h>

WEFT__BEGIN

enum { WEFT_MAX_DEVICES = 64, WEFT_MAX_SELECTIONS = 32 };

typedef struct weft_device weft_device;

// The devices in order of enrolment; NULL past the last. Any thread.
int weft_device_count(const weft_runtime *runtime);
weft_device *weft_device_at(const weft_runtime *runtime, int index);

// NULL if there is none. Any thread.
weft_device *weft_device_default(const weft_runtime *runtime);

// By CUDA's ordinal. Any thread.
bool weft_device_is_enrolled(const weft_runtime *runtime, int ordinal);
WEFT_MUST_CHECK weft_status weft_device_find(const weft_runtime *runtime, int ordinal,
                                             weft_device **device);

// A task spawned in a device's group runs with that device current. Any thread.
weft_group *weft_device_group(const weft_device *device);
int weft_device_ordinal(const weft_device *device);

// WEFT_OK, or the sticky error that has ended the device's use in this process. Any thread.
WEFT_MUST_CHECK weft_status weft_device_fault(const weft_device *device);

// The device whose group the task is in; NULL for a host task. Tasks only.
weft_device *weft_task_device(const weft_task *task);

// Goes on in the device's group, or the default device's if `device` is NULL. Tasks only; parks
// unless the task is already there.
WEFT_MUST_CHECK weft_status weft_device_move(weft_task *task, weft_device *device);

// The device that the caller pushed last, or else its group's, or else NULL. Any thread.
weft_device *weft_device_current(void);

// Makes `device` current, for Weft and for CUDA, until the matching pop. Use it in place of
// cudaSetDevice: a task's selections follow it across parks and moves, and end with it. Its
// children and forked jobs must push for themselves. While any device is current, a thread that was
// in CUDA's global capture mode is in thread-local mode. Any thread.
WEFT_MUST_CHECK weft_status weft_device_push(weft_device *device);
weft_status weft_device_pop(void);

// What a library keeps for each device. The address of this struct identifies it.
typedef struct weft_device_extension {
  // Runs on the device, once unless it fails. It may wait.
  weft_status (*create)(weft_task *task, weft_device *device, void **state);
  // Runs on the device, in weft_runtime_destroy, when tasks and released streams have finished and
  // pools and memory still exist. It must not wait.
  void (*destroy)(weft_device *device, void *state);
} weft_device_extension;

// The extension's state on `device`, made on first use. Waits only while another caller makes it.
WEFT_MUST_CHECK weft_status weft_device_state(weft_task *task, weft_device *device,
                                              const weft_device_extension *extension, void **state);

WEFT__END

#endif
