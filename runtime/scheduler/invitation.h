// The quick way into a loop. Its caller puts its slot where all the group's idle workers look. Each
// accepts in a word of its own, runs the job, and says so in the same word, so no two of them write
// to one cache line. Afterwards a worker lingers for the next loop, counted as busy, before it
// searches again.
//
// The word is a hazard pointer: a worker checks after accepting that the invitation is still there,
// and the caller reads every word after taking it away. An invited runner is not in its slot's
// `progress` until it parks, or the caller tires of waiting. Whichever changes the word adds it.
#ifndef WEFT_RUNTIME_SCHEDULER_INVITATION_H_
#define WEFT_RUNTIME_SCHEDULER_INVITATION_H_

#include "runtime/scheduler/worker.h"

// For the owner of a shared job.

// Invites the group's idle workers, in place of any earlier invitation. `until` also tells this
// invitation from the next.
void weft__invite(struct weft__slot *slot, int64_t until);

// Waits until each idle worker has come and gone, or until the deadline.
void weft__invitation_await(const struct weft__slot *slot, int64_t until, int64_t deadline);

// Takes the invitation away, and counts the runners that are at work at the deadline.
void weft__invitation_close(struct weft__slot *slot, int64_t deadline);

// For a worker that has nothing to do.

void weft__invitations_allow(struct weft__worker *worker);
void weft__invitations_refuse(struct weft__worker *worker);
bool weft__allows_invitations(const struct weft__worker *worker);

// The job that it is invited to, or NULL. weft__job_run must follow.
struct weft__work *weft__invitation_accept(struct weft__worker *worker, int64_t now);

// For an invited runner.

// Before it parks: from now on it is a runner like any other.
void weft__invitation_count(struct weft__worker *worker, struct weft__slot *slot);

// At its end. Returns whether it has been counted, and so must still end as other runners do.
bool weft__invitation_end(struct weft__worker *worker, const struct weft__slot *slot);

#endif
