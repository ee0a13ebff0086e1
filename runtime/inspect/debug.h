// The debug scheduler, which is a driver. All ready work is in one list, and an outside thread that
// waits runs it as each group's guest, one activation at a time, on a clock of its own.
#ifndef WEFT_RUNTIME_INSPECT_DEBUG_H_
#define WEFT_RUNTIME_INSPECT_DEBUG_H_

#include "runtime/scheduler/driver.h"

// Gives the runtime a driver if the options or WEFT_SCHEDULE ask for it. It has no groups yet.
weft_status weft__debug_create(weft_runtime *runtime, const weft_runtime_options *options);
// Returns once no thread is driving the runtime, and none will again.
void weft__debug_stop(struct weft__schedule_driver *driver);
void weft__debug_destroy(struct weft__schedule_driver *driver);

// Any thread.
size_t weft__debug_count_ready_in(struct weft__schedule_driver *driver, const weft_group *group);

#endif
