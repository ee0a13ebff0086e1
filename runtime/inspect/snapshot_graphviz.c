#include <inttypes.h>

#include "runtime/inspect/output.h"
#include "runtime/inspect/snapshot.h"

static void write_text(FILE *file, const char *before, const char *text) {
  fputs(before, file);
  weft__write_escaped(file, text, WEFT_FORMAT_GRAPHVIZ);
}

static const char *colour(bool deadlocked) {
  return deadlocked ? "red" : "black";
}

static void write_task(const struct weft__snapshot *snapshot, size_t node, FILE *file) {
  const struct weft__task_view *task = &snapshot->tasks.at[node];
  fprintf(file, "    n%zu [color=%s, label=\"%s #%" PRIu32, node,
          colour(snapshot->nodes[node].deadlocked), task->is_job ? "job" : "task", task->id);
  write_text(file, " ", task->name);
  write_text(file, "\\n", weft__state_name(task->state));
  if (*task->waits_for) write_text(file, ", waits for ", task->waits_for);
  fputs("\"];\n", file);
}

static void write_group(const struct weft__snapshot *snapshot, size_t index, FILE *file) {
  const struct weft__group_view *group = &snapshot->groups.at[index];
  fprintf(file, "  subgraph cluster_%zu {\n", index);
  write_text(file, "    label=\"", group->name);
  fprintf(file, ": %zu running, %zu queued, %zu parked\";\n", group->running, group->queued,
          group->parked);
  for (size_t node = 0; node < snapshot->tasks.count; node++) {
    if (snapshot->tasks.at[node].group == index) write_task(snapshot, node, file);
  }
  fputs("  }\n", file);
}

static void write_pool(const struct weft__snapshot *snapshot, size_t index, FILE *file) {
  const struct weft__pool_view *pool = &snapshot->pools.at[index];
  const size_t node = snapshot->tasks.count + index;
  fprintf(file, "  n%zu [shape=box, color=%s, label=\"pool #%" PRIu32, node,
          colour(snapshot->nodes[node].deadlocked), pool->id);
  write_text(file, " ", pool->name);
  fprintf(file, "\\n%zu of %zu idle, %zu waiting\"];\n", pool->idle, pool->size, pool->waiters);
}

static const char *relation(const struct weft__snapshot *snapshot, size_t from) {
  if (weft__set_id(snapshot, from)) return "";
  return weft__is_task(snapshot, from) ? "waits for" : "held by";
}

void weft__snapshot_write_graphviz(const struct weft__snapshot *snapshot, FILE *file) {
  fputs("digraph weft {\n", file);
  for (size_t i = 0; i < snapshot->groups.count; i++) write_group(snapshot, i, file);
  for (size_t i = 0; i < snapshot->pools.count; i++) write_pool(snapshot, i, file);
  for (size_t node = weft__first_set(snapshot); node < weft__node_count(snapshot); node++) {
    fprintf(file, "  n%zu [shape=point, color=%s];\n", node,
            colour(snapshot->nodes[node].deadlocked));
  }
  for (size_t i = 0; i < snapshot->edges.count; i++) {
    const struct weft__edge edge = snapshot->edges.at[i];
    fprintf(file, "  n%zu -> n%zu [color=%s, label=\"%s\"];\n", edge.from, edge.to,
            colour(snapshot->nodes[edge.from].deadlocked && snapshot->nodes[edge.to].deadlocked),
            relation(snapshot, edge.from));
  }
  fputs("}\n", file);
}
