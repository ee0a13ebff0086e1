// An event's state is its list of alarms until it is set, and then its status with the low bit on.
#ifndef WEFT_RUNTIME_WAIT_EVENT_H_
#define WEFT_RUNTIME_WAIT_EVENT_H_

#include <weft/event.h>

#include "runtime/wait/alarm.h"

WEFT__BEGIN

// Returns whether the event is set, and if so gives its status.
static inline bool weft__event_peek(const weft_event *event, weft_status *status) {
  uintptr_t state = WEFT__LOAD(&event->weft__state, ACQUIRE);  // pairs with weft__event_close
  if (state & 1) *status = (weft_status)(state - 1);
  return state & 1;
}

// Sets the event, and leaves it to the caller to ring `*alarms`. Returns false if it was set.
bool weft__event_close(weft_event *event, weft_status status, struct weft__alarm **alarms);

// The alarm rings when the event is set, which may be now.
void weft__event_arm(weft_event *event, struct weft__alarm *alarm);

// As weft__alarm_disarm.
bool weft__event_disarm(weft_event *event, struct weft__alarm *alarm);

// The event that a wait with this source and argument is for, or NULL.
struct weft__source;
weft_event *weft__event_of_wait(const struct weft__source *source, void *arg);

WEFT__END

#endif
