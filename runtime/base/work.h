// The kinds of work that deques and queues hold, and the rule for choosing between queues of it.
#ifndef WEFT_RUNTIME_BASE_WORK_H_
#define WEFT_RUNTIME_BASE_WORK_H_

#include <weft/internal/job.h>

enum weft__work_kind {
  WEFT__STOLEN_JOB,  // the `stolen` of a struct weft__slot
  WEFT__QUEUED_JOB,  // its `queued`
  WEFT__SPAWNED,     // a struct weft__spawned
  WEFT__RESUMED,     // a struct weft__fiber whose task had parked
};

// The head of anything that a deque or queue holds.
struct weft__work {
  struct weft__work *next;
  struct weft__work *last;
  weft_group *group;
  uint8_t kind;
  uint8_t priority;  // its priority, 0 being the highest
  uint8_t parts;     // of a spawned task's record
  uint32_t modes;    // the floating-point modes that it starts in
};

static inline bool weft__is_job(const struct weft__work *work) {
  return work->kind <= WEFT__QUEUED_JOB;
}

// A weft_priority, as an index.
enum weft__priority { WEFT__HIGH, WEFT__NORMAL, WEFT__LOW, WEFT__PRIORITIES };

static inline weft_status weft__check_priority(weft_priority priority) {
  if ((unsigned)priority <= WEFT_PRIORITY_LOW) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "priority is %d, which is no weft_priority", (int)priority);
}

// Not for WEFT_PRIORITY_INHERIT.
static inline uint8_t weft__priority_index(weft_priority priority) {
  return (uint8_t)(priority - WEFT_PRIORITY_HIGH);
}

// Long enough that priority decides nearly every choice, short enough that nothing waits long.
enum { WEFT__FAIRNESS_PERIOD = 32 };

// Chooses one of the set bits in `ready`, normally the lowest. While several stay set, each is
// chosen at least once in WEFT__FAIRNESS_PERIOD calls, which `*choices` counts.
static inline int weft__choose(unsigned ready, uint8_t *choices) {
  int lowest = __builtin_ctz(ready);
  if (ready == 1U << lowest) {
    *choices = 0;
    return lowest;
  }
  int favoured = WEFT__FAIRNESS_PERIOD - 1 - (*choices)++ % WEFT__FAIRNESS_PERIOD;
  return ready >> favoured & 1 ? favoured : lowest;
}

#endif
