#include "runtime/inspect/deadlock.h"

#include <stdlib.h>
#include <time.h>

#include "runtime/base/status.h"
#include "runtime/inspect/snapshot.h"
#include "runtime/scheduler/driver.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/sleep.h"

// Long enough that a runtime which only pauses between bursts never pays for a snapshot.
#define QUIET WEFT_SECOND

// The next look waits this many times the processor time that the last one took.
enum { REST = 200 };

// TSan calls a thread that has ended unjoined a leak, and checks that one second after exit, just
// as the last look is due. So a looker stays for this long.
#define LINGER (200 * WEFT_MILLISECOND)

// The monitor never waits to join it, but tries again after this long.
#define JOIN_RETRY (50 * WEFT_MILLISECOND)

// How many of its targets must be able to go on before the node can. A task needs all of them: a
// scope ends with its last child. A pool needs one, or none if some slot is in no task's hands.
static size_t count_needed(const struct weft__snapshot *snapshot, size_t node) {
  if (weft__is_task(snapshot, node)) {
    return snapshot->tasks.at[node].has_deadline ? 0 : snapshot->nodes[node].targets.count;
  }
  if (weft__set_id(snapshot, node)) {
    const struct weft__set *set = &snapshot->sets.at[node - weft__first_set(snapshot)];
    return set->needs_all ? snapshot->nodes[node].targets.count : 1;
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
  // Backwards, so that a set's `next` is known by the time that a node steps over the set.
  for (size_t node = count; node-- > 0;) {
    struct weft__node *it = &snapshot->nodes[node];
    it->deadlocked = needed[node];
    for (size_t i = it->targets.count; i-- > 0;) {
      if (needed[it->targets.at[i]]) it->next = it->targets.at[i];
    }
    if (weft__set_id(snapshot, it->next)) it->next = snapshot->nodes[it->next].next;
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
  char message[WEFT__MESSAGE_SIZE] = "deadlock";
  FILE *file = fmemopen(message, sizeof message - 1, "w");
  if (file) {
    weft__snapshot_write_cycle(snapshot, first, file);
    fclose(file);
  }
  return weft__fail_verbatim(WEFT_FAILED, EDEADLK, message);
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
  weft_status status = weft__snapshot_take(&snapshot, WEFT__WAITS_ONLY);
  if (!status) status = first_cycle(&snapshot, runtime);
  weft__snapshot_free(&snapshot);
  return status;
}

weft_status weft_deadlock_check(void) {
  return check(NULL);
}

void weft__detector_arm(weft_runtime *runtime) {
  int64_t due = weft__now() + QUIET;
  if (!WEFT__SWAP(&weft__scheduler_of(runtime)->detector->due, due))
    weft__monitor_call_by(runtime, due);
}

static bool is_idle(weft_runtime *runtime) {
  const weft_group *group;
  for (int i = 0; (group = weft_runtime_group(runtime, i)); i++) {
    if (weft__count_awake(group) > 0) return false;
  }
  return true;
}

static int64_t processor_time(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * WEFT_SECOND + time.tv_nsec;
}

static void look(weft_runtime *runtime) {
  struct weft__detector *detector = weft__scheduler_of(runtime)->detector;
  const int64_t began = processor_time();
  weft_status status = check(runtime);
  detector->rest_until = weft__now() + REST * (processor_time() - began);
  if (status && status->native == EDEADLK && status != detector->reported) {
    weft_runtime_report(runtime, status);
  }
  detector->reported = status;
}

static void *looker_main(void *arg) {
  weft_runtime *runtime = arg;
  weft__this_thread()->runtime = runtime;
  look(runtime);
  weft__futex_wait(&weft__scheduler_of(runtime)->detector->stopping, 0, weft__now() + LINGER);
  weft__monitor_call_by(runtime, weft__now() + WEFT_MILLISECOND);
  return NULL;
}

// The debug scheduler has no threads, and its timers' clock stands still while its driver looks.
static bool begin_look(weft_runtime *runtime) {
  if (weft__driver_of(runtime)) {
    look(runtime);
    return true;
  }
  struct weft__detector *detector = weft__scheduler_of(runtime)->detector;
  detector->has_looker =
      !weft__thread_start(&detector->looker, "weft-deadlock", NULL, looker_main, runtime);
  return detector->has_looker;
}

int64_t weft__detector_tick(weft_runtime *runtime, int64_t now) {
  struct weft__detector *detector = weft__scheduler_of(runtime)->detector;
  if (detector->has_looker && pthread_tryjoin_np(detector->looker, NULL) != 0)
    return now + JOIN_RETRY;
  detector->has_looker = false;
  int64_t due = WEFT__LOAD(&detector->due, SEQ_CST);  // pairs with weft__detector_arm
  if (!due) return WEFT__NEVER;
  if (now < detector->rest_until) return detector->rest_until;
  if (now < due || !WEFT__CAS(&detector->due, &due, 0)) return due;
  if (!is_idle(runtime) || !begin_look(runtime)) weft__detector_arm(runtime);
  return WEFT__NEVER;
}

void weft__detector_stop(struct weft__detector *detector) {
  if (!detector->has_looker) return;
  WEFT__SWAP(&detector->stopping, 1);
  weft__futex_wake(&detector->stopping, 1);
  pthread_join(detector->looker, NULL);
}
