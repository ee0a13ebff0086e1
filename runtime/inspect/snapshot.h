// A snapshot is a copy of what the process was doing, and a graph: a task points to what it waits
// for, and a pool to its holders. gather.c copies, graph.c links, deadlock.c finds the cycles, and
// the snapshot_*.c files write it. Addresses in it are only ever compared.
#ifndef WEFT_RUNTIME_INSPECT_SNAPSHOT_H_
#define WEFT_RUNTIME_INSPECT_SNAPSHOT_H_

#include <string.h>
#include <weft/inspect.h>

enum { WEFT__NAME_SIZE = 64, WEFT__RECENT_TEXTS = 61 };

// A growing array of one type.
#define WEFT__ARRAY(type) \
  struct {                \
    type *at;             \
    size_t count;         \
    size_t capacity;      \
  }

// Makes room for `more` elements, or gives false after marking the snapshot incomplete.
#define WEFT__RESERVE(snapshot, array, more)                                            \
  weft__array_reserve(snapshot, &(array).at, &(array).capacity, (array).count + (more), \
                      sizeof *(array).at)

// Adds a zeroed element and gives its address, or NULL after marking the snapshot incomplete.
#define WEFT__APPEND(snapshot, array)                                                              \
  (WEFT__RESERVE(snapshot, array, 1) ? memset(&(array).at[(array).count++], 0, sizeof *(array).at) \
                                     : NULL)

struct weft__group_view {
  char name[WEFT__NAME_SIZE];
  const weft_group *address;
  const weft_runtime *owner;
  size_t runtime;  // that one, numbered from 1 in order of creation
  size_t workers;
  size_t queued;  // ready, whether started or not
  size_t running;
  size_t parked;
  uint64_t parks;
  uint64_t steals;
};

enum weft__task_state { WEFT__IS_RUNNING, WEFT__IS_READY, WEFT__IS_PARKED, WEFT__IS_UNSTARTED };

struct weft__task_view {
  uint32_t id;
  enum weft__task_state state;
  const char *name;  // these two are the snapshot's own texts
  const char *waits_for;
  uint32_t group;    // an index
  uint32_t changes;  // its listing's, if it has a waiter
  uint8_t priority;
  bool is_job;
  bool has_waiter;    // it has started, and was parked on its waiter
  bool has_deadline;  // its wait's, or one of its scopes'

  const void *owner;  // shared with its jobs
  // What cannot happen before it ends: its scope's end, and its events.
  const void *holds_up[4];
  // A pool, or one of another task's `holds_up`, or something that anyone may bring about.
  const void *awaits;
};

struct weft__pool_view {
  uint32_t id;
  const char *name;
  const weft_pool *address;
  size_t size;
  size_t idle;
  size_t waiters;        // outside threads included
  size_t held_by_tasks;  // the rest are held by outside threads or devices, or are changing hands
};

struct weft__holding {
  size_t pool;
  const void *owner;
};

// Where many nodes depend on the same many tasks, each points to one set, and the set to the tasks.
// So edges grow with the sum of the two numbers, not with their product.
struct weft__set {
  bool needs_all;  // as a task does; otherwise any one, as a pool does
};

// Tasks come first among the nodes, then pools, and then sets.
struct weft__node {
  struct weft__neighbours {
    size_t *at;
    size_t count;
  } targets, sources;
  bool deadlocked;  // in a cycle, or waiting for one
  size_t next;      // if so: a deadlocked task or pool that it waits for
};

struct weft__edge {
  size_t from;
  size_t to;
};

// How much a snapshot gathers.
enum weft__snapshot_extent {
  // Everything, in one freeze.
  WEFT__EVERYTHING,
  // Enough to find deadlocks, in freezes of a few hundred items each. Counts are left out.
  WEFT__WAITS_ONLY,
};

struct weft__snapshot {
  enum weft__snapshot_extent extent;
  bool incomplete;  // memory ran out
  uint32_t last_id;
  size_t stacks;
  size_t stack_bytes;  // reserved; only the pages that were touched take memory
  size_t parked_stack_bytes;
  WEFT__ARRAY(struct weft__group_view) groups;
  WEFT__ARRAY(struct weft__task_view) tasks;
  WEFT__ARRAY(struct weft__pool_view) pools;
  WEFT__ARRAY(struct weft__holding) holdings;
  WEFT__ARRAY(char *) texts;
  const char *recent_texts[WEFT__RECENT_TEXTS];

  WEFT__ARRAY(struct weft__set) sets;
  struct weft__node *nodes;
  WEFT__ARRAY(struct weft__edge) edges;
  size_t *neighbours;          // the memory of every node's
  WEFT__ARRAY(size_t) cycles;  // a task of each
};

// The snapshot must be freed even if this fails.
weft_status weft__snapshot_take(struct weft__snapshot *snapshot, enum weft__snapshot_extent extent);
void weft__snapshot_free(struct weft__snapshot *snapshot);
weft_status weft__snapshot_check_output(const FILE *file, weft_format format);

// The steps of taking one.
void weft__snapshot_gather(struct weft__snapshot *snapshot);
void weft__snapshot_link(struct weft__snapshot *snapshot);
void weft__snapshot_find_deadlocks(struct weft__snapshot *snapshot);
bool weft__array_reserve(struct weft__snapshot *snapshot, void *at, size_t *capacity, size_t count,
                         size_t size);
// A copy that lasts as long as the snapshot, cut to WEFT__NAME_SIZE. NULL is an empty string.
const char *weft__snapshot_keep_text(struct weft__snapshot *snapshot, const char *text);

void weft__snapshot_write_text(const struct weft__snapshot *snapshot, FILE *file);
void weft__snapshot_write_json(const struct weft__snapshot *snapshot, FILE *file);
void weft__snapshot_write_graphviz(const struct weft__snapshot *snapshot, FILE *file);

// One line, with no end, for the cycle through the task `first`.
void weft__snapshot_write_cycle(const struct weft__snapshot *snapshot, size_t first, FILE *file);

static inline size_t weft__first_set(const struct weft__snapshot *snapshot) {
  return snapshot->tasks.count + snapshot->pools.count;
}

static inline size_t weft__node_count(const struct weft__snapshot *snapshot) {
  return weft__first_set(snapshot) + snapshot->sets.count;
}

// From 1, or zero for a node that is no set.
static inline size_t weft__set_id(const struct weft__snapshot *snapshot, size_t node) {
  return node < weft__first_set(snapshot) ? 0 : node - weft__first_set(snapshot) + 1;
}

static inline bool weft__is_task(const struct weft__snapshot *snapshot, size_t node) {
  return node < snapshot->tasks.count;
}

static inline const char *weft__state_name(enum weft__task_state state) {
  static const char *const names[] = {"running", "ready", "parked", "unstarted"};
  return names[state];
}

#endif
