#include "runtime/wait/timers.h"

#include <stdlib.h>

#include "runtime/scheduler/driver.h"
#include "runtime/scheduler/scheduler.h"

// Most timers are disarmed long before they are due. The ringer comes to free them after this many.
enum { ARMS_PER_VISIT = 4096 };

struct weft__timer {
  struct weft__alarm alarm;  // first, so that freeing it frees the timer; `next` is its sibling
  struct weft__alarm *children;
  int64_t due;
};

static struct weft__timer *timer_of(struct weft__alarm *alarm) {
  return (struct weft__timer *)alarm;
}

struct weft__alarm *weft__timer_arm(weft_runtime *runtime, weft_duration duration,
                                    uintptr_t target) {
  struct weft__timer *timer = malloc(sizeof *timer);
  if (!timer) return NULL;
  int64_t due = weft__after(weft__clock(runtime), duration);
  *timer = (struct weft__timer){{NULL, target}, NULL, due};
  struct weft__timers *timers = weft__scheduler_of(runtime)->timers;
  while (!WEFT__CAS(&timers->inbox, &timer->alarm.next, &timer->alarm)) continue;
  weft__monitor_call_by(runtime, (WEFT__ADD(&timers->armed, 1) + 1) % ARMS_PER_VISIT ? due : 0);
  return &timer->alarm;
}

static struct weft__timer *meld(struct weft__timer *a, struct weft__timer *b) {
  if (!a || !b) return a ? a : b;
  struct weft__timer *parent = b->due < a->due ? b : a, *child = parent == a ? b : a;
  child->alarm.next = parent->children;
  parent->children = &child->alarm;
  return parent;
}

static struct weft__timer *pop(struct weft__alarm **list) {
  struct weft__alarm *first = *list;
  if (first) *list = first->next;
  return timer_of(first);
}

static struct weft__timer *meld_in_pairs(struct weft__alarm *siblings) {
  struct weft__alarm *pairs = NULL;
  for (struct weft__timer *first; (first = pop(&siblings));) {
    struct weft__timer *pair = meld(first, pop(&siblings));
    pair->alarm.next = pairs;
    pairs = &pair->alarm;
  }
  struct weft__timer *heap = NULL;
  while (pairs) heap = meld(pop(&pairs), heap);
  return heap;
}

// Adds the armed ones among `list` and its descendants to the heap, and frees the others.
static void take_in(struct weft__timers *timers, struct weft__alarm *list) {
  for (struct weft__timer *timer; (timer = pop(&list));) {
    for (struct weft__timer *child; (child = pop(&timer->children));) {
      child->alarm.next = list;
      list = &child->alarm;
    }
    if (weft__alarm_is_disarmed(&timer->alarm)) {
      free(timer);
    } else {
      timers->earliest = meld(timers->earliest, timer);
      timers->count++;
    }
  }
}

static void rebuild(struct weft__timers *timers) {
  struct weft__timer *all = timers->earliest;
  timers->earliest = NULL;
  timers->count = 0;
  if (all) {
    all->alarm.next = NULL;
    take_in(timers, &all->alarm);
  }
  timers->prune_at = 2 * timers->count + ARMS_PER_VISIT;
}

int64_t weft__timers_ring(struct weft__timers *timers, int64_t now) {
  take_in(timers, WEFT__SWAP(&timers->inbox, NULL));
  if (timers->count > timers->prune_at) rebuild(timers);
  for (struct weft__timer *timer; (timer = timers->earliest);) {
    if (timer->due > now && !weft__alarm_is_disarmed(&timer->alarm)) return timer->due;
    timers->earliest = meld_in_pairs(timer->children);
    timers->count--;
    timer->alarm.next = NULL;
    weft__alarms_ring(&timer->alarm);
  }
  return WEFT__NEVER;
}

void weft__timers_destroy(struct weft__timers *timers) {
  take_in(timers, timers->inbox);
  rebuild(timers);
}
