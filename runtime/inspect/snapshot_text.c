#include <inttypes.h>

#include "runtime/inspect/output.h"
#include "runtime/inspect/snapshot.h"

// Lists are cut here, since every task has a line of its own too.
enum { LISTED = 8 };

static void write_node(const struct weft__snapshot *snapshot, size_t node, FILE *file) {
  const char *name = "";
  if (weft__set_id(snapshot, node)) {
    fprintf(file, "set #%zu", weft__set_id(snapshot, node));
  } else if (weft__is_task(snapshot, node)) {
    const struct weft__task_view *task = &snapshot->tasks.at[node];
    fprintf(file, "%s #%" PRIu32, task->is_job ? "job" : "task", task->id);
    name = task->name;
  } else {
    const struct weft__pool_view *pool = &snapshot->pools.at[node - snapshot->tasks.count];
    fprintf(file, "pool #%" PRIu32, pool->id);
    name = pool->name;
  }
  if (*name) weft__write_quoted(file, " ", name);
}

static void write_list(const struct weft__snapshot *snapshot, const char *before,
                       const struct weft__neighbours *nodes, FILE *file) {
  for (size_t i = 0; i < nodes->count && i < LISTED; i++) {
    fputs(i ? ", " : before, file);
    write_node(snapshot, nodes->at[i], file);
  }
  if (nodes->count > LISTED) fprintf(file, " and %zu more", nodes->count - LISTED);
}

void weft__snapshot_write_cycle(const struct weft__snapshot *snapshot, size_t first, FILE *file) {
  fputs("deadlock: ", file);
  write_node(snapshot, first, file);
  size_t node = first;
  do {
    if (node != first) fputs(", which", file);
    fputs(weft__is_task(snapshot, node) ? " waits for " : " is held by ", file);
    node = snapshot->nodes[node].next;
    write_node(snapshot, node, file);
  } while (node != first);
}

static void write_task(const struct weft__snapshot *snapshot, size_t node, FILE *file) {
  const struct weft__task_view *task = &snapshot->tasks.at[node];
  fputs("  ", file);
  write_node(snapshot, node, file);
  fprintf(file, ": %s", weft__state_name(task->state));
  if (*task->waits_for) {
    fputs(", waits for ", file);
    weft__write_escaped(file, task->waits_for, WEFT_FORMAT_TEXT);
    write_list(snapshot, ": ", &snapshot->nodes[node].targets, file);
  }
  if (task->has_deadline) fputs(" (with a deadline)", file);
  fputs(snapshot->nodes[node].deadlocked ? " (deadlocked)\n" : "\n", file);
}

static void write_group(const struct weft__snapshot *snapshot, size_t index, FILE *file) {
  const struct weft__group_view *group = &snapshot->groups.at[index];
  weft__write_quoted(file, "group ", group->name);
  fprintf(file,
          " of runtime %zu: %zu workers, %zu running, %zu queued, %zu parked; %" PRIu64
          " parks and %" PRIu64 " steals so far\n",
          group->runtime, group->workers, group->running, group->queued, group->parked,
          group->parks, group->steals);
  for (size_t node = 0; node < snapshot->tasks.count; node++) {
    if (snapshot->tasks.at[node].group == index) write_task(snapshot, node, file);
  }
}

static void write_pool(const struct weft__snapshot *snapshot, size_t index, FILE *file) {
  const struct weft__pool_view *pool = &snapshot->pools.at[index];
  const size_t node = snapshot->tasks.count + index;
  write_node(snapshot, node, file);
  fprintf(file, ": %zu of %zu idle, %zu held by tasks, %zu waiting", pool->idle, pool->size,
          pool->held_by_tasks, pool->waiters);
  write_list(snapshot, "\n  holders: ", &snapshot->nodes[node].targets, file);
  write_list(snapshot, "\n  waiters: ", &snapshot->nodes[node].sources, file);
  fputc('\n', file);
}

void weft__snapshot_write_text(const struct weft__snapshot *snapshot, FILE *file) {
  fprintf(file,
          "weft snapshot: %zu tasks; %zu stacks reserve %zu KiB, and parked tasks use %zu KiB\n",
          snapshot->tasks.count, snapshot->stacks, snapshot->stack_bytes >> 10,
          snapshot->parked_stack_bytes >> 10);
  for (size_t i = 0; i < snapshot->groups.count; i++) write_group(snapshot, i, file);
  for (size_t i = 0; i < snapshot->pools.count; i++) write_pool(snapshot, i, file);
  for (size_t node = weft__first_set(snapshot); node < weft__node_count(snapshot); node++) {
    write_node(snapshot, node, file);
    write_list(snapshot, ": ", &snapshot->nodes[node].targets, file);
    fputc('\n', file);
  }
  for (size_t i = 0; i < snapshot->cycles.count; i++) {
    weft__snapshot_write_cycle(snapshot, snapshot->cycles.at[i], file);
    fputc('\n', file);
  }
}
