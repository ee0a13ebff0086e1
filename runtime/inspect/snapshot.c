#include "runtime/inspect/snapshot.h"

#include <stdlib.h>

#include "runtime/base/system.h"
#include "runtime/inspect/output.h"

bool weft__array_reserve(struct weft__snapshot *snapshot, void *at, size_t *capacity, size_t count,
                         size_t size) {
  if (count <= *capacity) return true;
  void *elements;
  memcpy(&elements, at, sizeof elements);
  const size_t larger = count + count / 2;
  void *moved = realloc(elements, larger * size);
  if (!moved) {
    snapshot->incomplete = true;
    return false;
  }
  memcpy(at, &moved, sizeof moved);
  *capacity = larger;
  return true;
}

// Most tasks share a few names, so the latest copy from the same address is tried first.
const char *weft__snapshot_keep_text(struct weft__snapshot *snapshot, const char *text) {
  if (!text) return "";
  const char **recent = &snapshot->recent_texts[(uintptr_t)text % WEFT__RECENT_TEXTS];
  if (*recent && strncmp(*recent, text, WEFT__NAME_SIZE - 1) == 0) return *recent;
  const size_t size = strnlen(text, WEFT__NAME_SIZE - 1) + 1;
  char **copy = WEFT__APPEND(snapshot, snapshot->texts);
  if (copy) *copy = malloc(size);
  if (!copy || !*copy) {
    snapshot->incomplete = true;
    return "";
  }
  weft__copy_text(*copy, size, text);
  return *recent = *copy;
}

weft_status weft__snapshot_take(struct weft__snapshot *snapshot,
                                enum weft__snapshot_extent extent) {
  *snapshot = (struct weft__snapshot){.extent = extent};
  weft__snapshot_gather(snapshot);
  if (!snapshot->incomplete) weft__snapshot_link(snapshot);
  if (!snapshot->incomplete) weft__snapshot_find_deadlocks(snapshot);
  return snapshot->incomplete ? &weft__no_memory : WEFT_OK;
}

void weft__snapshot_free(struct weft__snapshot *snapshot) {
  free(snapshot->groups.at);
  free(snapshot->tasks.at);
  free(snapshot->pools.at);
  free(snapshot->holdings.at);
  for (size_t i = 0; i < snapshot->texts.count; i++) free(snapshot->texts.at[i]);
  free(snapshot->texts.at);
  free(snapshot->sets.at);
  free(snapshot->nodes);
  free(snapshot->edges.at);
  free(snapshot->neighbours);
  free(snapshot->cycles.at);
}

weft_status weft__snapshot_check_output(const FILE *file, weft_format format) {
  if (!file) return WEFT__ERROR(WEFT_INVALID, "the file for the snapshot is NULL");
  if ((unsigned)format <= WEFT_FORMAT_GRAPHVIZ) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "format is %d, which is no weft_format", (int)format);
}

weft_status weft_snapshot_write(FILE *file, weft_format format) {
  WEFT_TRY(weft__snapshot_check_output(file, format));
  struct weft__snapshot snapshot;
  weft_status status = weft__snapshot_take(&snapshot, WEFT__EVERYTHING);
  if (!status) {
    flockfile(file);
    if (format == WEFT_FORMAT_TEXT) weft__snapshot_write_text(&snapshot, file);
    if (format == WEFT_FORMAT_JSON) weft__snapshot_write_json(&snapshot, file);
    if (format == WEFT_FORMAT_GRAPHVIZ) weft__snapshot_write_graphviz(&snapshot, file);
    status = weft__write_end(file, "the snapshot");
    funlockfile(file);
  }
  weft__snapshot_free(&snapshot);
  return status;
}
