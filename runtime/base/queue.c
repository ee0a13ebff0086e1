#include "runtime/base/queue.h"

// Walking the inbox would wait for one cache miss after another, so there each item's `last` names
// one that was pushed a little earlier.
static struct weft__work *trade_hint(struct weft__queue *queue, struct weft__work *work) {
  uint32_t pushes = WEFT__LOAD(&queue->pushes, RELAXED);
  struct weft__work **slot = &queue->recent[pushes % WEFT__RECENT];
  struct weft__work *earlier = WEFT__LOAD(slot, RELAXED);
  WEFT__STORE(slot, work, RELAXED);
  WEFT__STORE(&queue->pushes, pushes + 1, RELAXED);
  return earlier;
}

// As much as a submission's record, all of which its worker will write.
static void prefetch_record(const struct weft__work *work) {
  for (uintptr_t offset = 0; offset <= 128; offset += 64)
    weft__prefetch_to_write((void *)((uintptr_t)work + offset));
}

void weft__queue_push_mpmc(struct weft__queue *queue, struct weft__work *work) {
  // The loads and the exchange would otherwise each fetch the line.
  weft__prefetch_to_write(&queue->inbox);
  work->last = trade_hint(queue, work);
  struct weft__work *newest = WEFT__LOAD(&queue->inbox, RELAXED);
  do {
    work->next = newest;
  } while (!WEFT__CAS(&queue->inbox, &newest, work));
}

static struct weft__work *take_all(struct weft__work **list) {
  return WEFT__LOAD(list, RELAXED) ? WEFT__SWAP(list, NULL) : NULL;
}

static struct weft__work *oldest_first(struct weft__work *newest) {
  struct weft__work *oldest = NULL;
  for (struct weft__work *work = newest, *next; work; work = next) {
    prefetch_record(work);
    prefetch_record(work->last);
    next = work->next;
    work->next = oldest;
    oldest = work;
  }
  if (oldest) oldest->last = newest;
  return oldest;
}

// Either list may be empty.
static struct weft__work *concatenate(struct weft__work *front, struct weft__work *back) {
  if (!front || !back) return front ? front : back;
  front->last->next = back;
  front->last = back->last;
  return front;
}

static void put_back(struct weft__queue *queue, struct weft__work *list) {
  for (struct weft__work *none = NULL; !WEFT__CAS(&queue->outbox, &none, list); none = NULL) {
    list = concatenate(list, take_all(&queue->outbox));
  }
}

struct weft__work *weft__queue_pop_mpmc(struct weft__queue *queue, bool *more) {
  struct weft__work *first = take_all(&queue->outbox);
  if (!first) first = oldest_first(take_all(&queue->inbox));
  *more = first && first->next;
  if (*more) {
    first->next->last = first->last;
    put_back(queue, first->next);
  }
  return first;
}

size_t weft__queue_count_mpmc(struct weft__queue *queue) {
  struct weft__work *older = take_all(&queue->outbox);
  struct weft__work *all = concatenate(older, oldest_first(take_all(&queue->inbox)));
  size_t count = 0;
  for (const struct weft__work *work = all; work; work = work->next) count++;
  if (all) put_back(queue, all);
  return count;
}
