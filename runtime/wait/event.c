#include "runtime/wait/event.h"

#include <stdlib.h>

#include "runtime/scheduler/current.h"
#include "runtime/wait/wait.h"

// `counts` has the armed alarms in its high half, and in its low half the disarmed ones that are
// still listed. Whoever makes those the majority clears them out, so the last to leave leaves none.
#define ARMED (INT64_C(1) << 32)

static struct weft__alarm *list_of(uintptr_t state) {
  return (struct weft__alarm *)state;
}

// Replaces the list with `state`, unless the event is set.
static bool take_list(weft_event *event, uintptr_t state, struct weft__alarm **alarms) {
  uintptr_t old = 0;  // a guess, which fetches the line once
  while (!WEFT__CAS(&event->weft__state, &old, state)) {
    if (old & 1) return false;
  }
  *alarms = list_of(old);
  return true;
}

static void add_list(weft_event *event, struct weft__alarm *first, struct weft__alarm *last) {
  uintptr_t state = 0;
  do {
    last->next = state & 1 ? NULL : list_of(state);
  } while (!(state & 1) && !WEFT__CAS(&event->weft__state, &state, (uintptr_t)first));
  if (state & 1) weft__alarms_ring(first);
}

bool weft__event_close(weft_event *event, weft_status status, struct weft__alarm **alarms) {
  return take_list(event, (uintptr_t)status | 1, alarms);
}

bool weft_event_set(weft_event *event, weft_status status) {
  struct weft__alarm *alarms;
  if (!weft__event_close(event, status, &alarms)) return false;
  if (alarms) weft__alarms_ring(alarms);
  return true;
}

bool weft_event_is_set(const weft_event *event) {
  weft_status status;
  return weft__event_peek(event, &status);
}

void weft__event_arm(weft_event *event, struct weft__alarm *alarm) {
  WEFT__ADD(&event->weft__counts, ARMED);
  add_list(event, alarm, alarm);
}

// Returns how many it freed, and says whether it put any back.
static int64_t prune(weft_event *event, bool *put_back) {
  struct weft__alarm *alarms = NULL, *first = NULL, *last = NULL;
  int64_t freed = 0;
  take_list(event, 0, &alarms);
  for (struct weft__alarm *next; alarms; alarms = next) {
    next = alarms->next;
    if (weft__alarm_is_disarmed(alarms)) {
      free(alarms);
      freed++;
    } else {
      *(last ? &last->next : &first) = alarms;
      last = alarms;
    }
  }
  *put_back = first;
  if (first) add_list(event, first, last);
  return freed;
}

static bool mostly_disarmed(int64_t counts) {
  int32_t disarmed = (int32_t)counts;  // negative if one was freed before it was counted
  return disarmed > 0 && disarmed >= (counts - disarmed) / ARMED;
}

bool weft__event_disarm(weft_event *event, struct weft__alarm *alarm) {
  if (!weft__alarm_disarm(alarm)) return false;
  int64_t counts = WEFT__ADD(&event->weft__counts, 1 - ARMED) + 1 - ARMED;
  // Others may disarm alarms that prune() is holding, and then rely on this loop to come back.
  // While any is still armed, that can be left to its owner.
  for (bool again = true; again && mostly_disarmed(counts);) {
    bool put_back;
    int64_t freed = prune(event, &put_back);
    counts = WEFT__ADD(&event->weft__counts, -freed) - freed;
    again = freed || (put_back && counts < ARMED);
  }
  return true;
}

struct listener {
  weft_event *event;
  struct weft__alarm *alarm;
};

static weft_status enlist(void *arg, struct weft__waiter *waiter) {
  struct listener *listener = arg;
  if (!listener->alarm) listener->alarm = malloc(sizeof *listener->alarm);
  if (!listener->alarm) return &weft__no_memory;
  listener->alarm->target = weft__to_waiter(waiter, WEFT__DONE);
  weft__event_arm(listener->event, listener->alarm);
  return WEFT_OK;
}

static bool withdraw(void *arg) {
  struct listener *listener = arg;
  struct weft__alarm *alarm = listener->alarm;
  listener->alarm = NULL;
  return weft__event_disarm(listener->event, alarm);
}

weft_event *weft__event_of_wait(const struct weft__source *source, void *arg) {
  return source->enlist == enlist ? ((struct listener *)arg)->event : NULL;
}

weft_status weft_event_wait(weft_task *task, weft_event *event, weft_duration timeout) {
  static const struct weft__source source = {"an event", enlist, withdraw};
  if (!event) return WEFT__ERROR(WEFT_INVALID, "weft_event_wait: event is NULL");
  weft_status status = WEFT_OK;
  if (weft__event_peek(event, &status)) {
    // An event that is set wins over cancellation.
    if (timeout > 0 && timeout != WEFT_UNINTERRUPTIBLE && !weft__resolve(&task)) {
      (void)weft__wait_begin(task, timeout);
    }
    return status;
  }
  struct weft__alarm in_frame;
  struct listener listener = {event, timeout == WEFT_UNINTERRUPTIBLE ? &in_frame : NULL};
  status = weft__wait(task, timeout, &source, &listener);
  if (listener.alarm != &in_frame) free(listener.alarm);
  weft__event_peek(event, &status);
  return status;
}
