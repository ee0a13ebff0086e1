#include "runtime/inspect/registry.h"

#include "runtime/inspect/trace.h"
#include "runtime/worker.h"

#define EMPTY(list) [list] = {&weft__lists[list], &weft__lists[list], 0}

struct weft__listing weft__lists[WEFT__LISTS] = {EMPTY(WEFT__RUNTIMES), EMPTY(WEFT__FIBERS),
                                                 EMPTY(WEFT__POOLS)};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// For tools/gdb/weft.py, which then needs no debugging information. It names these in order.
__attribute__((used)) const size_t weft__layout[] = {
    WEFT__FIBERS * sizeof *weft__lists,
    offsetof(struct weft__listing, id),
    offsetof(weft_task, listing),
    offsetof(weft_task, context),
    offsetof(weft_task, head.forks),
    offsetof(weft_task, fiber.saved),
    offsetof(weft_task, source),
    offsetof(weft_task, waits_for),
    offsetof(struct weft__context, name),
    offsetof(struct weft__worker, running) - offsetof(struct weft__worker, forks),
};

void weft__registry_lock(void) {
  pthread_mutex_lock(&lock);
}

void weft__registry_unlock(void) {
  pthread_mutex_unlock(&lock);
}

void weft__registry_add(enum weft__list list, struct weft__listing *listing) {
  struct weft__listing *head = &weft__lists[list];
  weft__registry_lock();
  *listing = (struct weft__listing){head, head->last, ++head->id};
  head->last = head->last->next = listing;
  weft__registry_unlock();
}

void weft__registry_remove(struct weft__listing *listing) {
  weft__registry_lock();
  if (listing->next) {
    listing->next->last = listing->last;
    listing->last->next = listing->next;
    listing->next = NULL;
  }
  weft__registry_unlock();
}

// The parent's runtimes have no threads in the child. Its pools still work.
static void restart_in_child(void) {
  for (int list = WEFT__RUNTIMES; list <= WEFT__FIBERS; list++) {
    weft__lists[list].next = weft__lists[list].last = &weft__lists[list];
  }
  weft__trace_forget();
  weft__registry_unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(weft__registry_lock, weft__registry_unlock, restart_in_child);
}
