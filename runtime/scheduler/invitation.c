#include "runtime/scheduler/invitation.h"

#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/group.h"

// A worker's word is CLOSED, the address of the slot that it has accepted, or this with the `until`
// of the last invitation that it saw.
enum { CLOSED = 0, IDLE = 1 };

static uintptr_t idle_after(int64_t until) {
  return (uintptr_t)until << 1 | IDLE;
}

static uintptr_t word_of(const struct weft__worker *worker) {
  return WEFT__LOAD(&worker->invitation, SEQ_CST);  // pairs with each change of it
}

static bool leave(struct weft__worker *worker, const struct weft__slot *slot, uintptr_t to) {
  uintptr_t from = (uintptr_t)slot;
  return WEFT__CAS(&worker->invitation, &from, to);
}

void weft__invite(struct weft__slot *slot, int64_t until) {
  weft_group *group = slot->stolen.group;
  WEFT__STORE(&group->invited_until, until, RELAXED);
  (void)WEFT__SWAP(&group->invited_to, slot);
}

// Reads every word before it looks at any, so that the cache misses overlap.
static bool has_runners(const struct weft__slot *slot, int64_t expected) {
  const weft_group *group = slot->stolen.group;
  bool found = false;
  for (int i = 0, limit = weft__worker_limit(group); i < limit; i++) {
    const uintptr_t word = word_of(&group->workers[i]);
    found |= (word == (uintptr_t)slot) | ((expected != 0) & word & (word != idle_after(expected)));
  }
  return found;
}

void weft__invitation_await(const struct weft__slot *slot, int64_t until, int64_t deadline) {
  while (has_runners(slot, until) && weft__now() < deadline) weft__pause();
}

// The count goes in first, since the runner may end as soon as the word has changed.
void weft__invitation_count(struct weft__worker *worker, struct weft__slot *slot) {
  WEFT__ADD(&slot->progress, WEFT__RUNNER);
  if (!leave(worker, slot, CLOSED)) WEFT__SUB(&slot->progress, WEFT__RUNNER);
}

void weft__invitation_close(struct weft__slot *slot, int64_t deadline) {
  weft_group *group = slot->stolen.group;
  struct weft__slot *own = slot;
  WEFT__CAS(&group->invited_to, &own, NULL);
  weft__invitation_await(slot, 0, deadline);
  for (int i = 0, limit = weft__worker_limit(group); i < limit; i++) {
    struct weft__worker *worker = &group->workers[i];
    if (word_of(worker) == (uintptr_t)slot) weft__invitation_count(worker, slot);
  }
}

bool weft__allows_invitations(const struct weft__worker *worker) {
  return WEFT__LOAD(&worker->invitation, RELAXED) != CLOSED;
}

// A caller may read either word in place of the one with which an earlier runner here ended.

void weft__invitations_allow(struct weft__worker *worker) {
  if (weft__allows_invitations(worker)) return;
  WEFT__STORE(&worker->invitation, idle_after(worker->invited_until), RELEASE);  // to word_of
}

void weft__invitations_refuse(struct weft__worker *worker) {
  if (!weft__allows_invitations(worker)) return;
  WEFT__STORE(&worker->invitation, CLOSED, RELEASE);  // pairs with word_of
}

struct weft__work *weft__invitation_accept(struct weft__worker *worker, int64_t now) {
  const weft_group *group = worker->group;
  struct weft__slot *slot = WEFT__LOAD(&group->invited_to, RELAXED);
  const int64_t until = WEFT__LOAD(&group->invited_until, RELAXED);
  if (!slot || until == worker->invited_until || now > until) return NULL;
  if (!weft__allows_invitations(worker)) return NULL;
  worker->invited_until = until;
  for (size_t offset = 0; offset < sizeof *slot; offset += WEFT__LINE / 2) {
    __builtin_prefetch((char *)slot + offset);
  }
  WEFT__SWAP(&worker->invitation, (uintptr_t)slot);
  // Pairs with weft__invitation_close. If that has counted this worker, it must run the job.
  if (WEFT__LOAD(&group->invited_to, SEQ_CST) != slot && !weft__invitation_end(worker, slot)) {
    return NULL;
  }
  worker->is_invited = true;
  return &slot->stolen;
}

bool weft__invitation_end(struct weft__worker *worker, const struct weft__slot *slot) {
  return !leave(worker, slot, idle_after(worker->invited_until));
}
