// The quick way into a loop. An idle worker spins on a word of its own, where a loop's caller puts
// its slot. The worker accepts, runs the job, and says so in the same word, so a short loop touches
// nothing that all its threads share. Afterwards the worker lingers for the next loop, counted as
// busy, before it searches again.
//
// An invited runner is not in its slot's `progress` until it parks, or its joiner tires of watching
// the word. Whichever of the two changes the word adds it.
#ifndef WEFT_RUNTIME_SCHEDULER_INVITATION_H_
#define WEFT_RUNTIME_SCHEDULER_INVITATION_H_

#include "runtime/scheduler/worker.h"

enum { WEFT__MAX_INVITED = 255 };

struct weft__invitations {
  int count;
  uint16_t positions[WEFT__MAX_INVITED];
};

// For the job's owner.

// Invites up to `most` idle workers of the group to a shared job.
void weft__invite(weft_group *group, struct weft__slot *slot, int most,
                  struct weft__invitations *invitations);

// Waits until each has come and gone, or until the deadline.
void weft__invitations_await(const struct weft__slot *slot, struct weft__invitations *invitations,
                             int64_t deadline);

// Takes back those that are still open, and counts the runners that are at work at the deadline.
void weft__invitations_close(struct weft__slot *slot, struct weft__invitations *invitations,
                             int64_t deadline);

// For a worker that has nothing to do.

void weft__invitations_allow(struct weft__worker *worker);
bool weft__allows_invitations(const struct weft__worker *worker);

// The job that it has been invited to, or NULL. weft__job_run must follow.
struct weft__work *weft__invitation_accept(struct weft__worker *worker);

// Undoes weft__invitations_allow, and declines what may have come.
void weft__invitations_refuse(struct weft__worker *worker);

// For an invited runner.

// Before it parks: from now on it is a runner like any other.
void weft__invitation_count(struct weft__worker *worker, struct weft__slot *slot);

// At its end. Returns whether it has been counted, and so must still end as other runners do.
bool weft__invitation_end(struct weft__worker *worker, const struct weft__slot *slot);

#endif
