#include "runtime/task/admission.h"

// Both words have a count in their top bits, which may wrap, and CLOSED in the lowest.
#define ONE (UINT64_C(1) << 24)
enum {
  CLOSED = 1,
  SEALED = 2,   // in `accepted`: it has drained
  SETTLED = 2,  // in `finished`: the unit of a count of those that have only settled so far
};

// Negative if `accepted` is out of date.
static int64_t unfinished(uint64_t accepted, uint64_t finished) {
  return (int64_t)((accepted & -ONE) - (finished & -ONE)) / (int64_t)ONE;
}

// Reads `finished` second, so the answer is never too high for this `accepted`.
static int64_t unsettled(const struct weft__admission *admission, uint64_t accepted) {
  uint64_t finished = WEFT__LOAD(&admission->finished, SEQ_CST);  // pairs with settling
  return unfinished(accepted, finished) - (int64_t)(finished % ONE / SETTLED);
}

weft_status weft__admit(struct weft__admission *admission, bool inside) {
  uint64_t accepted = WEFT__LOAD(&admission->accepted, RELAXED);
  do {
    if (accepted & (inside ? SEALED : CLOSED)) {
      return WEFT__ERROR(WEFT_CLOSED, "the runtime is shutting down");
    }
    int64_t count = admission->limit ? unsettled(admission, accepted) : 0;
    if (count > 0 && (size_t)count >= admission->limit) {
      return WEFT__ERROR(WEFT_FULL, "the runtime has max_submissions unfinished submissions");
    }
  } while (!WEFT__CAS(&admission->accepted, &accepted, accepted + ONE));
  return WEFT_OK;
}

// If the seal fails, another submission came in, whose end comes back here.
static void seal_if_drained(struct weft__admission *admission, uint64_t finished) {
  uint64_t accepted = WEFT__LOAD(&admission->accepted, SEQ_CST);  // pairs with weft__admit
  if (unfinished(accepted, finished) == 0 &&
      WEFT__CAS(&admission->accepted, &accepted, accepted | SEALED)) {
    weft_event_set(&admission->drained, WEFT_OK);
  }
}

void weft__admission_settle(struct weft__admission *admission) {
  WEFT__ADD(&admission->finished, SETTLED);
}

void weft__admission_finish(struct weft__admission *admission, bool settled) {
  uint64_t before = WEFT__ADD(&admission->finished, settled ? ONE - SETTLED : ONE);
  if (before & CLOSED) seal_if_drained(admission, before + ONE);
}

void weft__admission_close(struct weft__admission *admission) {
  WEFT__OR(&admission->accepted, CLOSED);
  seal_if_drained(admission, WEFT__OR(&admission->finished, CLOSED));
}

size_t weft__admission_unsettled(const struct weft__admission *admission) {
  int64_t count = unsettled(admission, WEFT__LOAD(&admission->accepted, RELAXED));
  return count > 0 ? (size_t)count : 0;
}

bool weft__admission_is_closed(const struct weft__admission *admission) {
  return WEFT__LOAD(&admission->accepted, SEQ_CST) & CLOSED;  // pairs with closing
}
