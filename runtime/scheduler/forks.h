// How a fork gets from its slot to another thread. It is private at first: its owner pushes and
// pops it with plain stores, and after each reads one word. It becomes public in one of two ways,
// both under the fiber's lock:
//
//   publish  The owner flags it, when it is asked to and before it opens a scope.
//   seize    A thief that has asked in vain flags it, and issues the heavy barrier. So either the
//            thief sees the owner's pop, or the pop sees the flag.
//
// A public job stays in its slot. Thieves take the oldest, and the owner's pop takes the lock to
// learn whether one has. So a job either runs on some thread or can be taken back, and its joiner
// depends on nobody else. Only when the fiber parks do its jobs go to a deque or queue.
#ifndef WEFT_RUNTIME_SCHEDULER_FORKS_H_
#define WEFT_RUNTIME_SCHEDULER_FORKS_H_

#include "runtime/scheduler/requests.h"

// A slot's `progress` counts the threads that run its job, and its place in a queue.
enum {
  WEFT__WAITED = 1,          // something in the call has parked, so its joiner may
  WEFT__JOINER_BLOCKED = 2,  // on this word
  WEFT__JOINER_PARKED = 4,
  WEFT__RUNNER = 8,
};

// These two are called between weft__read_begin and weft__read_end.

bool weft__has_open_forks(const struct weft__worker *worker);

// The victim's oldest open job, or NULL. If all are private it asks, and if it asked long ago it
// seizes. If there is a job that it could not have yet, it lowers `*retry_at` to when it may. With
// an `ancestor`, only that job's descendants count.
struct weft__work *weft__forks_steal(struct weft__worker *victim, const struct weft__slot *ancestor,
                                     int64_t now, int64_t *retry_at);

// For the fiber's own thread. `task` is its first free slot.

// Takes the worker's requests, and sees to them. Returns whether it was asked to yield.
bool weft__forks_answer(weft_task *task);

void weft__forks_publish(weft_task *task);

// The same, in answer to a thief alone.
void weft__forks_give(weft_task *task);

// Before a park: queues every open job, and lets the joiners of all its calls park too.
void weft__forks_queue(weft_task *task);

// For a job that was just pushed: notes the modes that it is to run in.
void weft__job_note_modes(struct weft__slot *slot);

// Pushes a job that `max_runners` threads may run at once, the caller included, until one says that
// it is exhausted. It is private, but workers can be invited to it. Neither it nor a later fork is
// stolen before `ripe_at`. Returns the next slot.
weft_task *weft__share(weft_task *task, weft_fn job, uint32_t modes, uint32_t max_runners,
                       int64_t ripe_at);

// For a thread that holds a runner's count on a shared job: queues it for one more, if it has room.
void weft__queue_runner(struct weft__worker *worker, struct weft__slot *slot);

// Whether a thief or a queue has the job in an occupied slot.
bool weft__job_is_taken(struct weft__slot *slot);

// For the newest job, which must be in its slot: keeps thieves from it from now on. Returns whether
// it is the caller's to run. If not, weft__job_free must follow the join.
bool weft__job_retract(struct weft__slot *slot);
void weft__job_free(struct weft__slot *slot);

// Takes a runner's count on the newest job, as a thief would.
struct weft__work *weft__job_take_newest(struct weft__slot *slot);

// After a fork(): makes every fork and join on the fiber take the slow path.
void weft__forks_poison(struct weft__fiber *fiber);

#endif
