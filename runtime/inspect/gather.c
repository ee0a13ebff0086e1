// Copies the process's state while it is frozen. probes.h says why that is safe.
#include "runtime/inspect/debug.h"
#include "runtime/inspect/output.h"
#include "runtime/inspect/snapshot.h"
#include "runtime/inspect/trace_events.h"
#include "runtime/scheduler/driver.h"
#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/sleep.h"
#include "runtime/sync/pool.h"
#include "runtime/task/admission.h"
#include "runtime/task/join.h"
#include "runtime/task/spawned.h"
#include "runtime/wait/blocking.h"
#include "runtime/wait/event.h"

// For WEFT__WAITS_ONLY: how many items one freeze visits, which takes tens of microseconds, and how
// long the threads that it held up then have to get by.
enum { ITEMS_PER_FREEZE = 128 };
#define THAW (50 * WEFT_MICROSECOND)

// A scope's `deadline_memo`.
enum { UNKNOWN, NO_DEADLINE, DEADLINE };

struct walk {
  struct weft__snapshot *snapshot;
  struct weft__cursor cursor;
  unsigned items;
};

// Follows each item. Returns whether it thawed, which outdates every pointer but the cursor's.
static bool pace(struct walk *walk) {
  struct weft__snapshot *snapshot = walk->snapshot;
  if (snapshot->extent == WEFT__EVERYTHING || ++walk->items % ITEMS_PER_FREEZE) return false;
  weft__thaw();
  weft__registry_unlock();
  // Growing a large array takes long, so it is done here.
  WEFT__RESERVE(snapshot, snapshot->tasks, ITEMS_PER_FREEZE);
  WEFT__RESERVE(snapshot, snapshot->pools, ITEMS_PER_FREEZE);
  WEFT__RESERVE(snapshot, snapshot->holdings, ITEMS_PER_FREEZE);
  WEFT__RESERVE(snapshot, snapshot->texts, (size_t)2 * ITEMS_PER_FREEZE);
  weft__nap(THAW);
  weft__registry_lock();
  weft__freeze();
  return true;
}

// Counting a queue hides its work for a moment.
static size_t count_queued(weft_group *group) {
  struct weft__schedule_driver *driver = weft__driver_of(group->runtime);
  if (driver) return weft__debug_count_ready_in(driver, group);
  size_t count = 0;
  for (int priority = 0; priority < WEFT__PRIORITIES; priority++) {
    for (int queue_kind = 0; queue_kind < WEFT__QUEUE_KINDS; queue_kind++) {
      count += weft__queue_count_mpmc(&group->queues[priority][queue_kind]);
    }
  }
  if (count) weft__notify(group);
  for (int i = 0; i < weft__worker_limit(group); i++) {
    const struct weft__worker *worker = &group->workers[i];
    int64_t length =
        WEFT__LOAD(&worker->deque.bottom, RELAXED) - WEFT__LOAD(&worker->deque.top, RELAXED);
    count += (size_t)(length > 0 ? length : 0) + (WEFT__LOAD(&worker->next, RELAXED) != NULL);
  }
  return count;
}

static void add_group(struct weft__snapshot *snapshot, weft_group *group) {
  struct weft__group_view *view = WEFT__APPEND(snapshot, snapshot->groups);
  if (!view) return;
  weft__copy_text(view->name, sizeof view->name, group->name);
  view->address = group;
  view->owner = group->runtime;
  view->runtime = weft__scheduler_of(group->runtime)->listing.id;
  view->workers = (size_t)group->worker_count;
  if (snapshot->extent == WEFT__WAITS_ONLY) return;
  view->queued = count_queued(group);
  for (int i = 0; i < weft__worker_limit(group); i++) {
    view->parks += WEFT__LOAD(&group->workers[i].parks, RELAXED);
    view->steals += WEFT__LOAD(&group->workers[i].steals, RELAXED);
  }
}

// NULL for a task of a group that is newer than the snapshot.
static struct weft__task_view *add_task(struct weft__snapshot *snapshot, const weft_group *group,
                                        const char *name) {
  uint32_t index = 0;
  while (index < snapshot->groups.count && snapshot->groups.at[index].address != group) index++;
  if (index == snapshot->groups.count) return NULL;
  struct weft__task_view *view = WEFT__APPEND(snapshot, snapshot->tasks);
  if (!view) return NULL;
  view->group = index;
  view->name = weft__snapshot_keep_text(snapshot, name);
  view->waits_for = "";
  return view;
}

static bool is_submission(const weft_scope *scope, const weft_runtime *runtime) {
  return scope->outer == &weft__scheduler_of(runtime)->admission->cancelled;
}

static weft_scope *outer_scope(const weft_scope *scope, const weft_runtime *runtime) {
  if (!scope->outer || is_submission(scope, runtime)) return NULL;
  return WEFT__CONTAINER(scope->outer, weft_scope, cancelled);
}

// The answer never changes, so each scope on the way keeps it, and deep chains are climbed once.
static bool has_deadline(weft_scope *scope, const weft_runtime *runtime) {
  const weft_scope *top = scope;
  while (top && !top->timer && top->deadline_memo == UNKNOWN) top = outer_scope(top, runtime);
  const bool has = top && (top->timer || top->deadline_memo == DEADLINE);
  for (; scope != top; scope = outer_scope(scope, runtime)) {
    scope->deadline_memo = has ? DEADLINE : NO_DEADLINE;
  }
  return has;
}

static void note_what_it_holds_up(struct weft__task_view *view, struct weft__spawned *spawned) {
  view->holds_up[0] = spawned->parent;
  weft_scope *scope = spawned->parent ? spawned->parent : weft__scope_of(spawned);
  if (spawned->parent) view->holds_up[1] = spawned->done;
  if (!is_submission(scope, spawned->work.group->runtime)) return;
  struct weft__root *root = WEFT__CONTAINER(scope, struct weft__root, scope);
  if (weft__spawned_of(root)->work.parts & WEFT__FUTURE) view->holds_up[2] = &root->future.done;
  view->holds_up[3] = weft__spawned_of(root)->done;
}

static bool is_parked(const struct weft__waiter *waiter) {
  return weft__waiter_signals(waiter) & WEFT__PARKED;
}

static void note_wait(struct weft__snapshot *snapshot, struct weft__task_view *view,
                      const struct weft__fiber *fiber) {
  view->state = WEFT__IS_PARKED;
  view->has_waiter = true;
  view->changes = WEFT__LOAD(&fiber->listing.changes, RELAXED);
  snapshot->parked_stack_bytes +=
      (size_t)(fiber->stack.bottom + fiber->stack.size - (char *)fiber->stack.saved);
  if (!fiber->source) return;
  view->waits_for = weft__snapshot_keep_text(snapshot, weft__waits_for(fiber));
  view->awaits = weft__pool_of_source(fiber->source);
  if (!view->awaits) view->awaits = weft__event_of_wait(fiber->source, fiber->source_arg);
  if (!view->awaits) view->awaits = fiber->source_arg;
  view->has_deadline =
      fiber->timeout < WEFT_FOREVER ||
      (fiber->timeout == WEFT_FOREVER &&
       has_deadline(fiber->context->scope, snapshot->groups.at[view->group].owner));
}

static bool is_running(const struct weft__fiber *fiber, const weft_group *group) {
  for (int i = 0; i < weft__worker_limit(group); i++) {
    if (WEFT__LOAD(&group->workers[i].running, RELAXED) == fiber) return true;
  }
  return false;
}

static void add_fiber(struct weft__snapshot *snapshot, const struct weft__fiber *fiber) {
  snapshot->stacks++;
  snapshot->stack_bytes += fiber->stack.size;
  // Pairs with weft__set_context.
  const struct weft__context *context = WEFT__LOAD(&fiber->context, ACQUIRE);
  if (!context) return;
  const weft_group *group = WEFT__LOAD(&fiber->work.group, RELAXED);
  struct weft__task_view *view = add_task(snapshot, group, context->name);
  if (!view) return;
  view->id = fiber->listing.id;
  view->priority = context->priority;
  view->owner = fiber->root;
  view->is_job = weft__is_job(fiber->origin);
  if (view->is_job) {
    view->holds_up[0] = weft__slot_of_job(fiber->origin);
  } else {
    note_what_it_holds_up(view, WEFT__CONTAINER(fiber->origin, struct weft__spawned, work));
  }
  const struct weft__source *source = WEFT__LOAD(&fiber->source, RELAXED);
  if (is_parked(&fiber->waiter)) {
    note_wait(snapshot, view, fiber);
  } else if (is_running(fiber, group)) {
    view->state = WEFT__IS_RUNNING;
  } else if (source == &weft__blocking_source || source == &weft__join_source) {
    view->state = WEFT__IS_PARKED;
    view->waits_for = weft__snapshot_keep_text(snapshot, source->name);
  } else {
    view->state = WEFT__IS_READY;
  }
}

// A task that was spawned needing a lease is nowhere but in the pool's waiter list.
static void add_if_unstarted(struct weft__snapshot *snapshot, const weft_pool *pool,
                             const struct weft__waiter *waiter) {
  if (!waiter->work || waiter->work->kind != WEFT__SPAWNED || !is_parked(waiter)) return;
  struct weft__spawned *spawned = WEFT__CONTAINER(waiter->work, struct weft__spawned, work);
  struct weft__task_view *view = add_task(snapshot, spawned->work.group, spawned->name);
  if (!view) return;
  view->id = ++snapshot->last_id;
  view->state = WEFT__IS_UNSTARTED;
  view->priority = spawned->work.priority;
  view->awaits = pool;
  view->has_deadline = has_deadline(weft__scope_of(spawned), spawned->work.group->runtime);
  view->waits_for = weft__snapshot_keep_text(snapshot, pool->sema.source.name);
  note_what_it_holds_up(view, spawned);
}

// A list that moves during a thaw could be followed for ever, so the rest of it is left out.
static size_t add_waiters(struct walk *walk, const weft_pool *pool, int priority) {
  size_t count = 0;
  if (!WEFT__LOAD(&pool->sema.waiters[priority].first, RELAXED)) return 0;
  struct weft__epoch_reader *reader = weft__epoch_enter();
  // Both pair with the swap that linked the cell.
  for (const struct weft__cell *cell = WEFT__LOAD(&pool->sema.waiters[priority].first, ACQUIRE);
       cell; cell = WEFT__LOAD(&cell->next, ACQUIRE)) {
    if (weft__cell_is_decided(cell)) continue;
    count++;
    add_if_unstarted(walk->snapshot, pool, cell->waiter);
    if (pace(walk) && (walk->cursor.removed || weft__cell_is_decided(cell))) break;
  }
  weft__epoch_exit(reader);
  return count;
}

static void add_pool(struct walk *walk, const weft_pool *pool) {
  struct weft__snapshot *snapshot = walk->snapshot;
  const size_t index = snapshot->pools.count;
  struct weft__pool_view *view = WEFT__APPEND(snapshot, snapshot->pools);
  if (!view) return;
  view->name = weft__snapshot_keep_text(snapshot, pool->name);
  view->id = pool->listing.id;
  view->address = pool;
  view->size = pool->size;
  if (snapshot->extent == WEFT__EVERYTHING) view->idle = weft_pool_idle(pool);
  size_t waiters = 0;
  for (int priority = 0; priority < WEFT__PRIORITIES && !walk->cursor.removed; priority++) {
    waiters += add_waiters(walk, pool, priority);
  }
  snapshot->pools.at[index].waiters = waiters;
  // No cycle goes through a pool that nobody waits for.
  if (snapshot->extent == WEFT__WAITS_ONLY && !waiters) return;
  for (uint32_t slot = 0; !walk->cursor.removed && slot < pool->size; slot++, pace(walk)) {
    const void *owner = WEFT__LOAD(&pool->slots[slot].root, RELAXED);
    struct weft__holding *holding = owner ? WEFT__APPEND(snapshot, snapshot->holdings) : NULL;
    if (holding) *holding = (struct weft__holding){index, owner};
  }
}

static bool is_unchanged(const struct weft__task_view *view, const struct weft__listing *fiber) {
  return fiber && fiber->id == view->id &&
         is_parked(&WEFT__CONTAINER(fiber, struct weft__fiber, listing)->waiter) &&
         WEFT__LOAD(&fiber->changes, RELAXED) == view->changes;
}

// Tasks have gone on meanwhile. One that is still in the same wait was so all along, so a cycle
// among those existed at one moment. The views of fibers are in the order of their list.
static void settle(struct walk *walk, size_t count) {
  weft__cursor_rewind(&walk->cursor, WEFT__FIBERS);
  for (size_t i = 0; i < count; pace(walk)) {
    const struct weft__listing *fiber = weft__cursor_next(&walk->cursor);
    for (; i < count; i++) {
      struct weft__task_view *view = &walk->snapshot->tasks.at[i];
      if (fiber && weft__id_is_older(fiber->id, view->id)) break;
      if (view->has_waiter && !is_unchanged(view, fiber)) {
        view->state = WEFT__IS_READY;
        view->waits_for = "";
        view->awaits = NULL;
        view->has_deadline = false;
      }
      walk->snapshot->groups.at[view->group].running += view->state == WEFT__IS_RUNNING;
      walk->snapshot->groups.at[view->group].parked += view->state == WEFT__IS_PARKED;
    }
  }
}

void weft__snapshot_gather(struct weft__snapshot *snapshot) {
  struct walk walk = {.snapshot = snapshot};
  struct weft__cursor *cursor = &walk.cursor;
  struct weft__listing *at;
  weft__registry_lock();
  weft__cursor_open(cursor);
  weft__freeze();
  for (weft__cursor_rewind(cursor, WEFT__RUNTIMES); (at = weft__cursor_next(cursor));) {
    weft_runtime *runtime = (weft_runtime *)WEFT__CONTAINER(at, struct weft__scheduler, listing);
    weft_group *group;
    for (int i = 0; (group = weft_runtime_group(runtime, i)); i++) add_group(snapshot, group);
  }
  for (weft__cursor_rewind(cursor, WEFT__FIBERS); (at = weft__cursor_next(cursor)); pace(&walk)) {
    add_fiber(snapshot, WEFT__CONTAINER(at, struct weft__fiber, listing));
  }
  const size_t started = snapshot->tasks.count;
  snapshot->last_id = cursor->newest;
  for (weft__cursor_rewind(cursor, WEFT__POOLS); (at = weft__cursor_next(cursor)); pace(&walk)) {
    add_pool(&walk, WEFT__CONTAINER(at, weft_pool, listing));
  }
  settle(&walk, started);
  weft__thaw();
  weft__cursor_close(cursor);
  weft__registry_unlock();
}
