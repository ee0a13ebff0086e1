#include "runtime/scheduler/pick.h"

#include "runtime/scheduler/pacing.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/sleep.h"
#include "runtime/scheduler/steal.h"

// Newest first keeps a tree of spawns small, but would let an endless chain starve what lies under
// it.
enum { POPS_PER_OLDEST = 4096 };

// In order of preference. The first guest's deque has no owner between guests, so every worker
// serves it.
enum source { NEXT, RESUMING, DEQUE, FRESH, GUEST, OTHERS };

static unsigned queued_at(const weft_group *group, int priority) {
  return (unsigned)weft__queue_has_work(&group->queues[priority][WEFT__RESUMING]) << RESUMING |
         (unsigned)weft__queue_has_work(&group->queues[priority][WEFT__FRESH]) << FRESH;
}

static struct weft__work *take(struct weft__worker *worker, int priority, int source) {
  weft_group *group = worker->group;
  if (source == NEXT) return WEFT__SWAP(&worker->next, NULL);
  if (source == DEQUE) {
    bool oldest = ++worker->pops % POPS_PER_OLDEST == 0;
    return oldest ? weft__deque_steal(&worker->deque) : weft__deque_pop(&worker->deque);
  }
  if (source == GUEST) return weft__deque_steal(&weft__first_guest(group)->deque);
  if (source == OTHERS) return weft__steal_urgent(worker, priority);
  bool more;
  enum weft__queue_kind queue_kind = source == FRESH ? WEFT__FRESH : WEFT__RESUMING;
  struct weft__work *work = weft__queue_pop_mpmc(&group->queues[priority][queue_kind], &more);
  if (work && queue_kind == WEFT__FRESH) weft__pacing_count(worker, work, more);
  if (work) WEFT__STORE(&worker->takes, worker->takes + 1, RELAXED);
  if (more) weft__announce(group, priority);
  return work;
}

struct weft__work *weft__pick(struct weft__worker *worker) {
  const weft_group *group = worker->group;
  struct weft__work *work = NULL;
  for (unsigned tried_others = 0; !work;) {
    unsigned sources[WEFT__PRIORITIES], priorities = 0;
    for (int priority = 0; priority < WEFT__PRIORITIES; priority++)
      sources[priority] = queued_at(group, priority);
    sources[WEFT__NORMAL] |= (unsigned)(WEFT__LOAD(&worker->next, RELAXED) != NULL) << NEXT |
                             (unsigned)weft__deque_has_work(&worker->deque) << DEQUE |
                             (unsigned)weft__deque_has_work(&weft__first_guest(group)->deque)
                                 << GUEST;
    for (int priority = 0; priority < WEFT__PRIORITIES; priority++)
      priorities |= (unsigned)(sources[priority] != 0) << priority;
    if (!priorities) break;
    unsigned better = (1U << __builtin_ctz(priorities)) - 1;
    if (better && !weft__runs_priority(group, WEFT__HIGH)) better &= ~(1U << WEFT__HIGH);
    int priority = weft__choose(priorities | (better & ~tried_others), &worker->priority_choices);
    if (!sources[priority]) tried_others |= 1U << priority;
    work =
        take(worker, priority,
             sources[priority] ? weft__choose(sources[priority], &worker->source_choices[priority])
                               : OTHERS);
  }
  return work;
}
