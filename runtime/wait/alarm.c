#include "runtime/wait/alarm.h"

#include <stdlib.h>

#include "runtime/wait/cancellation.h"

struct weft__alarm *weft__alarm_create(uintptr_t target) {
  struct weft__alarm *alarm = malloc(sizeof *alarm);
  if (alarm) *alarm = (struct weft__alarm){NULL, target};
  return alarm;
}

bool weft__alarm_disarm(struct weft__alarm *alarm) {
  if (WEFT__SWAP(&alarm->target, 0)) return true;
  free(alarm);
  return false;
}

static struct weft__alarm *concatenate(struct weft__alarm *front, struct weft__alarm *back) {
  struct weft__alarm **end = &front;
  while (*end) end = &(*end)->next;
  *end = back;
  return front;
}

// A loop and not a recursion, since scopes may nest deeper than one stack could follow.
void weft__alarms_ring(struct weft__alarm *alarms) {
  while (alarms) {
    struct weft__alarm *alarm = alarms;
    alarms = alarm->next;
    uintptr_t target = WEFT__SWAP(&alarm->target, 0);
    void *to = (void *)(target & ~(uintptr_t)7);
    uint32_t signal = 1U << (target & 3);
    if (!target) {
      free(alarm);
    } else if (target & WEFT__TO_SCOPE) {
      alarms = concatenate(weft__scope_hear(to, signal), alarms);
    } else {
      weft__waiter_signal(to, signal);
    }
  }
}
