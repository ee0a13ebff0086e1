// The debug scheduler. No group has workers: all ready work is in one list, and an outside thread
// that waits runs it as each group's guest, one activation at a time, on a clock of its own.
#ifndef WEFT_RUNTIME_DEBUG_H_
#define WEFT_RUNTIME_DEBUG_H_

#include <weft/lifecycle.h>

#include "runtime/group.h"
#include "runtime/waiter.h"

struct weft__debug;

// Sets `runtime->debug` if the options or WEFT_SCHEDULE ask for it. The runtime has no groups yet.
weft_status weft__debug_create(weft_runtime *runtime, const weft_runtime_options *options);
// Returns once no thread is driving the runtime, and none will again.
void weft__debug_stop(struct weft__debug *debug);
void weft__debug_destroy(struct weft__debug *debug);

// Any thread.
void weft__debug_push(struct weft__debug *debug, struct weft__work *work, enum weft__lane lane);
int64_t weft__debug_now(const struct weft__debug *debug);
size_t weft__debug_count_ready_in(struct weft__debug *debug, const weft_group *group);

// Returns whether `work` had not started, and is the caller's again.
bool weft__debug_take_back(struct weft__debug *debug, struct weft__work *work);

// Gives the schedule a chance to run a fork before its forker goes on. `child` follows its slot.
void weft__debug_after_fork(weft_task *child);

// In place of weft__waiter_block: runs the work of the process's debug runtimes while the signals
// are `seen`, until the deadline. Returns false at once if there is no such runtime.
bool weft__debug_drive(struct weft__waiter *waiter, uint32_t seen, int64_t deadline);

#endif
