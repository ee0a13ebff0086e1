#include "runtime/scheduler/registry.h"

#include "runtime/scheduler/probes.h"

#define EMPTY(list) [list] = {&weft__lists[list], &weft__lists[list], 0, 0}

struct weft__listing weft__lists[WEFT__LISTS] = {EMPTY(WEFT__RUNTIMES), EMPTY(WEFT__FIBERS),
                                                 EMPTY(WEFT__POOLS)};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct weft__cursor *cursors;

void weft__registry_lock(void) {
  pthread_mutex_lock(&lock);
}

void weft__registry_unlock(void) {
  pthread_mutex_unlock(&lock);
}

void weft__registry_add(enum weft__list list, struct weft__listing *listing) {
  struct weft__listing *head = &weft__lists[list];
  weft__registry_lock();
  *listing = (struct weft__listing){head, head->last, ++head->id, 0};
  head->last = head->last->next = listing;
  weft__registry_unlock();
}

void weft__registry_remove(struct weft__listing *listing) {
  weft__registry_lock();
  if (listing->next) {
    for (struct weft__cursor *cursor = cursors; cursor; cursor = cursor->next) {
      if (cursor->at != listing) continue;
      cursor->at = listing->last;
      cursor->removed = true;
    }
    listing->next->last = listing->last;
    listing->last->next = listing->next;
    listing->next = NULL;
  }
  weft__registry_unlock();
}

void weft__cursor_open(struct weft__cursor *cursor) {
  *cursor = (struct weft__cursor){.next = cursors};
  cursors = cursor;
  WEFT__OR(&weft__probe_state, WEFT__WALKING);
}

void weft__cursor_close(struct weft__cursor *cursor) {
  struct weft__cursor **link = &cursors;
  while (*link != cursor) link = &(*link)->next;
  *link = cursor->next;
  if (!cursors) WEFT__AND(&weft__probe_state, ~(uint32_t)WEFT__WALKING);
}

void weft__cursor_rewind(struct weft__cursor *cursor, enum weft__list list) {
  cursor->head = cursor->at = &weft__lists[list];
  cursor->newest = cursor->head->id;
}

struct weft__listing *weft__cursor_next(struct weft__cursor *cursor) {
  struct weft__listing *next = cursor->at->next;
  if (next == cursor->head || weft__id_is_older(cursor->newest, next->id)) return NULL;
  cursor->removed = false;
  return cursor->at = next;
}

// The parent's runtimes have no threads in the child. Its pools still work.
static void restart_in_child(void) {
  for (int list = WEFT__RUNTIMES; list <= WEFT__FIBERS; list++) {
    weft__lists[list].next = weft__lists[list].last = &weft__lists[list];
  }
  cursors = NULL;
  WEFT__AND(&weft__probe_state, ~(uint32_t)WEFT__WALKING);
  weft__registry_unlock();
}

__attribute__((constructor)) static void register_fork_handler(void) {
  pthread_atfork(weft__registry_lock, weft__registry_unlock, restart_in_child);
}
