#include "runtime/inspect/snapshot.h"

#include <stdlib.h>

#include "runtime/inspect/output.h"
#include "runtime/system.h"

// The capacity is the count rounded up to a power of two.
void *weft__array_append(struct weft__snapshot *snapshot, void *at, size_t *count, size_t size) {
  char *elements;
  memcpy(&elements, at, sizeof elements);
  if ((*count & (*count - 1)) == 0) {
    char *larger = realloc(elements, (*count ? 2 * *count : 1) * size);
    if (!larger) {
      snapshot->incomplete = true;
      return NULL;
    }
    elements = larger;
    memcpy(at, &elements, sizeof elements);
  }
  return memset(elements + (*count)++ * size, 0, size);
}

weft_status weft__snapshot_take(struct weft__snapshot *snapshot) {
  *snapshot = (struct weft__snapshot){0};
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
  weft_status status = weft__snapshot_take(&snapshot);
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
