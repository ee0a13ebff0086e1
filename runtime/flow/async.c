#include "runtime/flow/async.h"

void weft__async_prepend(struct weft__async **to, struct weft__async *from) {
  struct weft__async **end = &from;
  while (*end) end = &(*end)->next;
  *end = *to;
  *to = from;
}

weft_status weft__async_copy_all(struct weft__async **to, const struct weft__async *from) {
  for (; from; from = from->next) {
    struct weft__async *copy = from->kind->copy(from);
    if (!copy) return &weft__flow_no_memory;
    weft__async_prepend(to, copy);
  }
  return WEFT_OK;
}

weft_status weft__async_wait_all(weft_task *task, const struct weft__async *list) {
  weft_status first = WEFT_OK;
  for (; list; list = list->next) {
    const weft_status status = list->kind->wait(task, list);
    if (!first) first = status;
  }
  return first;
}

void weft__async_destroy_all(struct weft__async **list) {
  while (*list) {
    struct weft__async *work = *list;
    *list = work->next;
    work->kind->destroy(work);
  }
}
