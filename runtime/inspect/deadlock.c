#include "runtime/inspect/deadlock.h"

#include <stdlib.h>

#include "runtime/inspect/snapshot.h"
#include "runtime/runtime.h"
#include "runtime/sleep.h"

// Long enough that a runtime which only pauses between bursts never pays for a snapshot.
#define QUIET WEFT_SECOND

// A look holds every task up, so the next waits this many times as long as it took.
enum { REST = 200 };

enum { MESSAGE_SIZE = 512 };

// How many of its targets must be able to go on before the node can. A task needs all of them: a
// scope ends with its last child. A pool needs one, or none if some slot is in no task's hands.
static size_t count_needed(const struct weft__snapshot *snapshot, size_t node) {
  if (weft__is_task(snapshot, node)) {
    return snapshot->tasks.at[node].has_deadline ? 0 : snapshot->nodes[node].targets.count;
  }
  const struct weft__pool_view *pool = &snapshot->pools.at[node - snapshot->tasks.count];
  return pool->held_by_tasks == pool->size;
}

// Spreads "can go on" backwards along the edges. Whatever it does not reach is deadlocked.
static void mark(struct weft__snapshot *snapshot, size_t *needed, size_t *freed) {
  const size_t count = weft__node_count(snapshot);
  size_t end = 0;
  for (size_t node = 0; node < count; node++) {
    needed[node] = count_needed(snapshot, node);
    if (!needed[node]) freed[end++] = node;
  }
  for (size_t at = 0; at < end; at++) {
    const struct weft__neighbours *sources = &snapshot->nodes[freed[at]].sources;
    for (size_t i = 0; i < sources->count; i++) {
      size_t source = sources->at[i];
      if (needed[source] == 1) freed[end++] = source;
      if (needed[source]) needed[source]--;
    }
  }
  for (size_t node = 0; node < count; node++) {
    struct weft__node *it = &snapshot->nodes[node];
    it->deadlocked = needed[node];
    for (size_t i = it->targets.count; i-- > 0;) {
      if (needed[it->targets.at[i]]) it->next = it->targets.at[i];
    }
  }
}

// Every deadlocked node has a `next`, so each walk ends on its own path or on an earlier one.
static void find_cycles(struct weft__snapshot *snapshot, size_t *walk_of) {
  const struct weft__node *nodes = snapshot->nodes;
  for (size_t start = 0; start < snapshot->tasks.count; start++) {
    if (!nodes[start].deadlocked) continue;
    size_t node = start;
    for (; !walk_of[node]; node = nodes[node].next) walk_of[node] = start + 1;
    if (walk_of[node] != start + 1) continue;
    // From its first task, so that one cycle always reads the same.
    size_t first = node;
    for (size_t at = nodes[node].next; at != node; at = nodes[at].next) {
      if (at < first) first = at;
    }
    size_t *cycle = WEFT__APPEND(snapshot, snapshot->cycles);
    if (cycle) *cycle = first;
  }
}

void weft__snapshot_find_deadlocks(struct weft__snapshot *snapshot) {
  const size_t count = weft__node_count(snapshot);
  size_t *scratch = calloc(3 * count + 1, sizeof *scratch);
  if (!scratch) {
    snapshot->incomplete = true;
    return;
  }
  mark(snapshot, scratch, scratch + count);
  find_cycles(snapshot, scratch + 2 * count);
  free(scratch);
}

static weft_status describe(const struct weft__snapshot *snapshot, size_t first) {
  char message[MESSAGE_SIZE] = "deadlock";
  FILE *file = fmemopen(message, sizeof message - 1, "w");
  if (file) {
    weft__snapshot_write_cycle(snapshot, first, file);
    fclose(file);
  }
  return weft_fail(WEFT_FAILED, EDEADLK, "%s", message);
}

// The first cycle, of those that start in `runtime` if that is given.
static weft_status first_cycle(const struct weft__snapshot *snapshot, const weft_runtime *runtime) {
  for (size_t i = 0; i < snapshot->cycles.count; i++) {
    size_t first = snapshot->cycles.at[i];
    if (!runtime || snapshot->groups.at[snapshot->tasks.at[first].group].owner == runtime) {
      return describe(snapshot, first);
    }
  }
  return WEFT_OK;
}

static weft_status check(const weft_runtime *runtime) {
  struct weft__snapshot snapshot;
  weft_status status = weft__snapshot_take(&snapshot);
  if (!status) status = first_cycle(&snapshot, runtime);
  weft__snapshot_free(&snapshot);
  return status;
}

weft_status weft_deadlock_check(void) {
  return check(NULL);
}

void weft__lookout_arm(weft_runtime *runtime) {
  int64_t due = weft__now() + QUIET;
  if (!WEFT__SWAP(&runtime->lookout.due, due)) weft__monitor_call_by(runtime, due);
}

static bool is_idle(weft_runtime *runtime) {
  const weft_group *group;
  for (int i = 0; (group = weft_runtime_group(runtime, i)); i++) {
    if (weft__count_awake(group) > 0) return false;
  }
  return true;
}

int64_t weft__lookout_look(weft_runtime *runtime, int64_t now) {
  struct weft__lookout *lookout = &runtime->lookout;
  int64_t due = WEFT__LOAD(&lookout->due, SEQ_CST);  // pairs with weft__lookout_arm
  if (!due) return WEFT__NEVER;
  if (now < lookout->rest_until) return lookout->rest_until;
  if (now < due || !WEFT__CAS(&lookout->due, &due, 0)) return due;
  if (!is_idle(runtime)) {
    weft__lookout_arm(runtime);
    return WEFT__NEVER;
  }
  int64_t began = weft__now();
  weft_status status = check(runtime);
  lookout->rest_until = began + REST * (weft__now() - began);
  if (status && status->native == EDEADLK && status != lookout->reported) {
    weft_runtime_report(runtime, status);
  }
  lookout->reported = status;
  return WEFT__NEVER;
}
