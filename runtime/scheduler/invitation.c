#include "runtime/scheduler/invitation.h"

#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/group.h"

// A worker's word is one of the first two, or a slot's address plus one of the others.
enum { CLOSED = 0, IDLE = 1, INVITED = 2, ACCEPTED = 4 };

static uintptr_t word_of(const struct weft__worker *worker) {
  return WEFT__LOAD(&worker->invitation, ACQUIRE);  // pairs with each change of it
}

static bool change(struct weft__worker *worker, uintptr_t from, uintptr_t to) {
  return WEFT__CAS(&worker->invitation, &from, to);
}

void weft__invite(weft_group *group, struct weft__slot *slot, int most,
                  struct weft__invitations *invitations) {
  int idle = 0;
  most = (int)weft__min(most, WEFT__MAX_INVITED);
  // All the lines are fetched at once, before the first exchange waits for one.
  for (int i = 0, limit = weft__worker_limit(group); i < limit && idle < most; i++) {
    if (word_of(&group->workers[i]) != IDLE) continue;
    weft__prefetch_to_write(&group->workers[i].invitation);
    invitations->positions[idle++] = (uint16_t)i;
  }
  invitations->count = 0;
  for (int i = 0; i < idle; i++) {
    const uint16_t position = invitations->positions[i];
    if (change(&group->workers[position], IDLE, (uintptr_t)slot + INVITED)) {
      invitations->positions[invitations->count++] = position;
    }
  }
}

static struct weft__worker *invitee(const struct weft__slot *slot,
                                    const struct weft__invitations *invitations, int index) {
  return &slot->stolen.group->workers[invitations->positions[index]];
}

static bool is_for(uintptr_t word, const struct weft__slot *slot) {
  return (word & ~(uintptr_t)(INVITED | ACCEPTED)) == (uintptr_t)slot;
}

void weft__invitations_await(const struct weft__slot *slot, struct weft__invitations *invitations,
                             int64_t deadline) {
  for (;;) {
    int left = 0;
    for (int i = 0; i < invitations->count; i++) {
      invitations->positions[left] = invitations->positions[i];
      left += is_for(word_of(invitee(slot, invitations, i)), slot);
    }
    invitations->count = left;
    if (!left || weft__now() >= deadline) return;
    weft__pause();
  }
}

// The count goes in first, since the runner may end as soon as the word has changed.
void weft__invitation_count(struct weft__worker *worker, struct weft__slot *slot) {
  WEFT__ADD(&slot->progress, WEFT__RUNNER);
  if (!change(worker, (uintptr_t)slot + ACCEPTED, CLOSED)) WEFT__SUB(&slot->progress, WEFT__RUNNER);
}

void weft__invitations_close(struct weft__slot *slot, struct weft__invitations *invitations,
                             int64_t deadline) {
  for (int i = 0; i < invitations->count; i++) {
    struct weft__worker *worker = invitee(slot, invitations, i);
    if (word_of(worker) == (uintptr_t)slot + INVITED)
      change(worker, (uintptr_t)slot + INVITED, IDLE);
  }
  weft__invitations_await(slot, invitations, deadline);
  for (int i = 0; i < invitations->count; i++) {
    struct weft__worker *worker = invitee(slot, invitations, i);
    if (!change(worker, (uintptr_t)slot + INVITED, IDLE)) weft__invitation_count(worker, slot);
  }
}

bool weft__allows_invitations(const struct weft__worker *worker) {
  return WEFT__LOAD(&worker->invitation, RELAXED) != CLOSED;
}

// A joiner may read this word in place of the one with which an earlier runner here ended.
void weft__invitations_allow(struct weft__worker *worker) {
  if (!weft__allows_invitations(worker)) WEFT__STORE(&worker->invitation, IDLE, RELEASE);
}

struct weft__work *weft__invitation_accept(struct weft__worker *worker) {
  const uintptr_t word = WEFT__LOAD(&worker->invitation, RELAXED);
  if (!(word & INVITED)) return NULL;
  struct weft__slot *slot = (struct weft__slot *)(word - INVITED);
  for (size_t offset = 0; offset < sizeof *slot; offset += WEFT__LINE / 2) {
    __builtin_prefetch((char *)slot + offset);
  }
  if (!change(worker, word, (uintptr_t)slot + ACCEPTED)) return NULL;
  worker->is_invited = true;
  return &slot->stolen;
}

void weft__invitations_refuse(struct weft__worker *worker) {
  if (weft__allows_invitations(worker)) WEFT__SWAP(&worker->invitation, CLOSED);
}

bool weft__invitation_end(struct weft__worker *worker, const struct weft__slot *slot) {
  return !change(worker, (uintptr_t)slot + ACCEPTED, IDLE);
}
