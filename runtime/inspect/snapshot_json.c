#include <inttypes.h>

#include "runtime/inspect/output.h"
#include "runtime/inspect/snapshot.h"

typedef void write_element(const struct weft__snapshot *snapshot, size_t index, FILE *file);

static const char *truth(bool value) {
  return value ? "true" : "false";
}

static void write_reference(const struct weft__snapshot *snapshot, size_t node, FILE *file) {
  if (weft__set_id(snapshot, node)) {
    fprintf(file, "{\"set\":%zu}", weft__set_id(snapshot, node));
  } else if (weft__is_task(snapshot, node)) {
    fprintf(file, "{\"task\":%" PRIu32 "}", snapshot->tasks.at[node].id);
  } else {
    fprintf(file, "{\"pool\":%" PRIu32 "}", snapshot->pools.at[node - snapshot->tasks.count].id);
  }
}

static void write_references(const struct weft__snapshot *snapshot, const char *key,
                             const struct weft__neighbours *nodes, FILE *file) {
  fprintf(file, ",\"%s\":[", key);
  for (size_t i = 0; i < nodes->count; i++) {
    if (i) fputc(',', file);
    write_reference(snapshot, nodes->at[i], file);
  }
  fputc(']', file);
}

static void write_group(const struct weft__snapshot *snapshot, size_t index, FILE *file) {
  const struct weft__group_view *group = &snapshot->groups.at[index];
  weft__write_quoted(file, "{\"name\":", group->name);
  fprintf(file,
          ",\"runtime\":%zu,\"workers\":%zu,\"running\":%zu,\"queued\":%zu,\"parked\":%zu,"
          "\"parks\":%" PRIu64 ",\"steals\":%" PRIu64 "}",
          group->runtime, group->workers, group->running, group->queued, group->parked,
          group->parks, group->steals);
}

static void write_task(const struct weft__snapshot *snapshot, size_t node, FILE *file) {
  static const char *const priorities[] = {"high", "normal", "low"};
  const struct weft__task_view *task = &snapshot->tasks.at[node];
  const struct weft__group_view *group = &snapshot->groups.at[task->group];
  fprintf(file, "{\"id\":%" PRIu32, task->id);
  weft__write_quoted(file, ",\"name\":", task->name);
  weft__write_quoted(file, ",\"state\":", weft__state_name(task->state));
  weft__write_quoted(file, ",\"group\":", group->name);
  weft__write_quoted(file, ",\"priority\":", priorities[task->priority]);
  weft__write_quoted(file, ",\"waits_for\":", task->waits_for);
  write_references(snapshot, "waits_on", &snapshot->nodes[node].targets, file);
  fprintf(file, ",\"runtime\":%zu,\"job\":%s,\"deadline\":%s,\"deadlocked\":%s}", group->runtime,
          truth(task->is_job), truth(task->has_deadline), truth(snapshot->nodes[node].deadlocked));
}

static void write_pool(const struct weft__snapshot *snapshot, size_t index, FILE *file) {
  const struct weft__pool_view *pool = &snapshot->pools.at[index];
  const struct weft__node *node = &snapshot->nodes[snapshot->tasks.count + index];
  fprintf(file, "{\"id\":%" PRIu32, pool->id);
  weft__write_quoted(file, ",\"name\":", pool->name);
  fprintf(file, ",\"size\":%zu,\"idle\":%zu,\"held_by_tasks\":%zu,\"waiting\":%zu", pool->size,
          pool->idle, pool->held_by_tasks, pool->waiters);
  write_references(snapshot, "holders", &node->targets, file);
  write_references(snapshot, "waiters", &node->sources, file);
  fputc('}', file);
}

static void write_set(const struct weft__snapshot *snapshot, size_t index, FILE *file) {
  const size_t node = weft__first_set(snapshot) + index;
  fprintf(file, "{\"id\":%zu", weft__set_id(snapshot, node));
  write_references(snapshot, "tasks", &snapshot->nodes[node].targets, file);
  fputc('}', file);
}

static void write_cycle(const struct weft__snapshot *snapshot, size_t index, FILE *file) {
  const size_t first = snapshot->cycles.at[index];
  size_t node = first;
  do {
    fputc(node == first ? '[' : ',', file);
    write_reference(snapshot, node, file);
    node = snapshot->nodes[node].next;
  } while (node != first);
  fputc(']', file);
}

static void write_array(const struct weft__snapshot *snapshot, const char *key, size_t count,
                        write_element *write, FILE *file) {
  fprintf(file, ",\"%s\":[", key);
  for (size_t i = 0; i < count; i++) {
    if (i) fputc(',', file);
    write(snapshot, i, file);
  }
  fputc(']', file);
}

void weft__snapshot_write_json(const struct weft__snapshot *snapshot, FILE *file) {
  fprintf(file, "{\"memory\":{\"stacks\":%zu,\"reserved_bytes\":%zu,\"parked_bytes\":%zu}",
          snapshot->stacks, snapshot->stack_bytes, snapshot->parked_stack_bytes);
  write_array(snapshot, "groups", snapshot->groups.count, write_group, file);
  write_array(snapshot, "tasks", snapshot->tasks.count, write_task, file);
  write_array(snapshot, "pools", snapshot->pools.count, write_pool, file);
  write_array(snapshot, "sets", snapshot->sets.count, write_set, file);
  write_array(snapshot, "deadlocks", snapshot->cycles.count, write_cycle, file);
  fputs("}\n", file);
}
