#include "runtime/base/epoch.h"

#include <assert.h>
#include <ck_epoch.h>
#include <pthread.h>
#include <stdlib.h>

#include "runtime/base/sanitizers.h"
#include "runtime/base/system.h"

static_assert(sizeof(struct weft__retired) == sizeof(ck_epoch_entry_t), "an entry must fit");

// Freeing looks at every thread, so it is done for many blocks at a time.
enum { BATCH = 256 };

// ck never lets go of a record, so one outlives its thread, and passes to another.
struct weft__epoch_reader {
  ck_epoch_record_t record;
  struct weft__epoch_reader *next;
  uint32_t taken;
  unsigned retired;  // since the last poll
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;
static ck_epoch_t epoch;
static struct weft__epoch_reader *readers;
// Threads that cannot get a record of their own take turns with this one.
static struct weft__epoch_reader shared;
static _Thread_local struct weft__epoch_reader *mine;

// TSan cannot see ck's assembly. It is told that every section's end comes before a later free.
static void free_block(ck_epoch_entry_t *entry) {
  WEFT__WITH_TSAN(__tsan_acquire(&epoch));
  free(entry);
}

static void poll_reader(struct weft__epoch_reader *reader) {
  reader->retired = 0;
  if (reader->record.n_pending) ck_epoch_poll(&reader->record);
}

static bool try_take(struct weft__epoch_reader *reader) {
  return !WEFT__LOAD(&reader->taken, RELAXED) && !WEFT__SWAP(&reader->taken, 1);
}

static struct weft__epoch_reader *first_reader(void) {
  return WEFT__LOAD(&readers, ACQUIRE);  // pairs with new_reader
}

static void give_up(void *arg) {
  struct weft__epoch_reader *reader = arg;
  poll_reader(reader);
  if (mine == reader) mine = NULL;
  weft__spin_unlock(&reader->taken);
}

// The other threads are gone, and their sections must not hold the epoch back.
static void after_fork(void) {
  for (struct weft__epoch_reader *reader = first_reader(); reader; reader = reader->next)
    if (reader != mine) reader->record.active = reader->taken = 0;
  shared.record.active = shared.taken = 0;
}

static void start(void) {
  ck_epoch_init(&epoch);
  ck_epoch_register(&epoch, &shared.record, NULL);
  has_key = pthread_key_create(&key, give_up) == 0;
  pthread_atfork(NULL, NULL, after_fork);
}

static struct weft__epoch_reader *new_reader(void) {
  for (struct weft__epoch_reader *reader = first_reader(); reader; reader = reader->next)
    if (try_take(reader)) return reader;
  struct weft__epoch_reader *reader = weft__allocate_lines(sizeof *reader);
  if (!reader) return NULL;
  reader->taken = 1;
  ck_epoch_register(&epoch, &reader->record, NULL);
  while (!WEFT__CAS(&readers, &reader->next, reader)) continue;
  return reader;
}

static struct weft__epoch_reader *borrow(void) {
  if (mine) return mine;
  int saved = errno;
  pthread_once(&once, start);
  mine = has_key ? new_reader() : NULL;
  if (mine && pthread_setspecific(key, mine) != 0) give_up(mine);
  if (!mine) weft__spin_lock(&(mine = &shared)->taken);
  errno = saved;
  return mine;
}

static void give_back(struct weft__epoch_reader *reader) {
  if (reader->record.active) return;
  if (reader->retired >= BATCH) poll_reader(reader);
  if (reader == &shared) give_up(reader);
}

// Inlined into a task, these could keep the address of another thread's `mine` across a park.

__attribute__((noinline)) struct weft__epoch_reader *weft__epoch_enter(void) {
  struct weft__epoch_reader *reader = borrow();
  ck_epoch_begin(&reader->record, NULL);
  return reader;
}

__attribute__((noinline)) void weft__epoch_exit(struct weft__epoch_reader *reader) {
  WEFT__WITH_TSAN(__tsan_release(&epoch));
  ck_epoch_end(&reader->record, NULL);
  give_back(reader);
}

__attribute__((noinline)) void weft__epoch_retire(struct weft__retired *block) {
  struct weft__epoch_reader *reader = borrow();
  ck_epoch_call(&reader->record, (ck_epoch_entry_t *)block, free_block);
  reader->retired++;
  give_back(reader);
}

__attribute__((noinline)) void weft__epoch_flush(void) {
  for (struct weft__epoch_reader *reader = first_reader(); reader; reader = reader->next) {
    if (reader == mine)
      poll_reader(reader);
    else if (try_take(reader))
      give_up(reader);
  }
}
