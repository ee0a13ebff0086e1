// An alarm is an entry in an event's or timer's list that passes one signal on. Ringing and
// disarming both swap its target out, so exactly one of them wins, and the loser frees the alarm.
#ifndef WEFT_RUNTIME_WAIT_ALARM_H_
#define WEFT_RUNTIME_WAIT_ALARM_H_

#include "runtime/base/system.h"
#include "runtime/scheduler/waiter.h"

WEFT__BEGIN

struct weft__alarm {
  struct weft__alarm *next;
  uintptr_t target;  // zero once rung or disarmed
};

// A target is a pointer, with the signal's bit number and this flag in its low bits.
enum { WEFT__TO_SCOPE = 4 };

static inline uintptr_t weft__to_waiter(struct weft__waiter *waiter, uint32_t signal) {
  return (uintptr_t)waiter | (uintptr_t)__builtin_ctz(signal);
}

static inline uintptr_t weft__to_scope(weft_scope *scope, uint32_t signal) {
  return (uintptr_t)scope | WEFT__TO_SCOPE | (uintptr_t)__builtin_ctz(signal);
}

// NULL if there is no memory. An alarm that is never disarmed may live anywhere instead.
struct weft__alarm *weft__alarm_create(uintptr_t target);

// Gives the alarm up. Returns false if its signal has come or is sure to.
bool weft__alarm_disarm(struct weft__alarm *alarm);

static inline bool weft__alarm_is_disarmed(const struct weft__alarm *alarm) {
  return !WEFT__LOAD(&alarm->target, ACQUIRE);  // pairs with weft__alarm_disarm
}

// Rings a list, and the lists of the scopes that this cancels.
void weft__alarms_ring(struct weft__alarm *alarms);

WEFT__END

#endif
