// A sender takes a box from one sema, fills it, posts its number in a ring, and puts a token in
// the other sema. A receiver does the reverse. Items are copied outside the ring, so a stalled
// thread holds up its own box alone.
#include <stdlib.h>
#include <string.h>
#include <weft/sync.h>

#include "runtime/scheduler/current.h"
#include "runtime/sync/sema.h"

enum { BOX_BITS = 24, MAX_CAPACITY = 1 << BOX_BITS };

// `senders` counts those who are posting an item or closing, in steps of SENDER.
enum { CLOSED = 1, SENDER = 2 };

struct weft_channel {
  struct weft__sema boxes;
  struct weft__sema items;
  size_t item_size;
  uint64_t ring_size;  // a power of two, and at least the capacity, so the ring is never full
  uint64_t *ring;      // a box's number, under the entry's stamp
  char *storage;
  alignas(WEFT__LINE) uint64_t tail;  // may lag by one
  uint32_t senders;
  alignas(WEFT__LINE) uint64_t head;
};

static const weft_error closed = {WEFT_CLOSED, 0, "the channel is closed"};

static uint64_t *entry_at(const weft_channel *channel, uint64_t position) {
  return &channel->ring[position & (channel->ring_size - 1)];
}

// What marks an entry as posted at this position. The zeroed ring stands for the lap before 0.
static uint64_t stamp(const weft_channel *channel, uint64_t position) {
  return ((position + channel->ring_size) & ~(channel->ring_size - 1)) << BOX_BITS;
}

static bool has_stamp(uint64_t entry, uint64_t wanted) {
  return (entry ^ wanted) < MAX_CAPACITY;
}

static void post(weft_channel *channel, uint32_t box) {
  for (bool posted = false; !posted;) {
    uint64_t tail = WEFT__LOAD(&channel->tail, ACQUIRE);  // pairs with the swap below
    uint64_t entry = WEFT__LOAD(entry_at(channel, tail), RELAXED);
    posted = has_stamp(entry, stamp(channel, tail - channel->ring_size)) &&
             WEFT__CAS(entry_at(channel, tail), &entry, stamp(channel, tail) | box);
    WEFT__CAS(&channel->tail, &tail, tail + 1);
  }
}

static bool try_fetch(weft_channel *channel, uint32_t *box) {
  for (;;) {
    uint64_t head = WEFT__LOAD(&channel->head, ACQUIRE);            // pairs with the swap below
    uint64_t entry = WEFT__LOAD(entry_at(channel, head), ACQUIRE);  // pairs with post
    if (has_stamp(entry, stamp(channel, head - channel->ring_size))) return false;
    *box = entry % MAX_CAPACITY;
    if (WEFT__CAS(&channel->head, &head, head + 1)) return true;
  }
}

static bool try_enter(weft_channel *channel, uint32_t flag) {
  uint32_t senders = 0;
  while (!WEFT__CAS(&channel->senders, &senders, senders + SENDER + flag))
    if (senders & CLOSED) return false;
  return true;
}

// Receivers hear of a close only once every item that was accepted is in the ring.
static void leave(weft_channel *channel) {
  uint32_t senders = SENDER;
  while (!WEFT__CAS(&channel->senders, &senders, senders - SENDER))
    if (senders == SENDER + CLOSED) weft__sema_close(&channel->items, &closed);
}

static weft_status check(const weft_channel *channel, const void *item) {
  if (!channel) return WEFT__ERROR(WEFT_INVALID, "channel is NULL");
  return item || !channel->item_size ? WEFT_OK : WEFT__ERROR(WEFT_INVALID, "item is NULL");
}

weft_status weft_channel_send(weft_task *task, weft_channel *channel, const void *item,
                              weft_duration timeout) {
  WEFT_TRY(check(channel, item));
  WEFT_TRY(weft__resolve(&task));
  uint32_t box = 0;
  WEFT_TRY(weft__sema_take(task, &channel->boxes, timeout, &box));
  if (item) memcpy(channel->storage + box * channel->item_size, item, channel->item_size);
  if (!try_enter(channel, 0)) return &closed;  // nobody will need the box again
  post(channel, box);
  weft__sema_put(&channel->items, 0);
  leave(channel);
  return WEFT_OK;
}

weft_status weft_channel_receive(weft_task *task, weft_channel *channel, weft_duration timeout,
                                 void *item) {
  WEFT_TRY(check(channel, item));
  WEFT_TRY(weft__resolve(&task));
  uint32_t box = 0;
  // After a close, what is left goes to whoever comes first, with a token or without.
  weft_status status = weft__sema_take(task, &channel->items, timeout, &box);
  if (status && status != &closed) return status;
  if (!try_fetch(channel, &box)) return &closed;
  if (item) memcpy(item, channel->storage + box * channel->item_size, channel->item_size);
  weft__sema_put(&channel->boxes, box);
  return WEFT_OK;
}

void weft_channel_close(weft_channel *channel) {
  if (!channel || !try_enter(channel, CLOSED)) return;
  weft__sema_close(&channel->boxes, &closed);
  leave(channel);
}

weft_status weft_channel_create(size_t capacity, size_t item_size, weft_channel **channel) {
  if (!channel) return WEFT__ERROR(WEFT_INVALID, "the place for the channel is NULL");
  if (capacity == 0 || capacity > MAX_CAPACITY)
    return weft_fail(WEFT_INVALID, 0, "a channel's capacity must be from 1 to %d, not %zu",
                     MAX_CAPACITY, capacity);
  if (item_size > SIZE_MAX / 4 / capacity)
    return weft_fail(WEFT_INVALID, 0, "a channel cannot hold %zu items of %zu bytes", capacity,
                     item_size);
  size_t ring_size = 1;
  while (ring_size < capacity) ring_size *= 2;
  weft_channel *made =
      weft__allocate_lines(sizeof *made + ring_size * sizeof *made->ring +
                           capacity * (sizeof(struct weft__token_link) + item_size));
  if (!made) return &weft__no_memory;
  made->item_size = item_size;
  made->ring_size = ring_size;
  made->ring = (uint64_t *)(made + 1);
  struct weft__token_link *links = (struct weft__token_link *)(made->ring + ring_size);
  made->storage = (char *)(links + capacity);
  weft__sema_init(&made->boxes, "room in a channel", (uint32_t)capacity, links);
  weft__sema_init(&made->items, "an item from a channel", 0, NULL);
  *channel = made;
  return WEFT_OK;
}

void weft_channel_destroy(weft_channel *channel) {
  if (!channel) return;
  // The last item can be received before its send has returned. Pairs with `leave`.
  for (unsigned spins = 0; WEFT__LOAD(&channel->senders, ACQUIRE) >= SENDER;) weft__relax(&spins);
  weft__sema_destroy(&channel->boxes);
  weft__sema_destroy(&channel->items);
  free(channel);
}
