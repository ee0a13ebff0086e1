// Lock-freedom. One thread is frozen before each of its atomics in turn, and may keep from the
// others only one of the pool's two resources, and the one waiter that it was handing that to.
#include "tests/model/support.h"

static weft_pool *pool;
static weft_lease held[2];

static void use_pool(weft_duration timeout) {
  weft_lease lease;
  if (!weft_pool_acquire(NULL, pool, timeout, &lease)) MUST(weft_lease_release(NULL, lease));
}

static void bystander(void) {
  use_pool(WEFT_FOREVER);
}

static void release_both(void) {
  for (int i = 0; i < 2; i++) MUST(weft_lease_release(NULL, held[i]));
}

static void freeze_among_waiters(void (*victim)(void)) {
  pool = make_pool(2);
  for (int i = 0; i < 2; i++) held[i] = take_now(pool);
  TOGETHER(victim, bystander, bystander, release_both);
  MUST(weft_pool_destroy(pool));
}

static void wait_and_release(void) {
  model_allow_freezing(1);
  use_pool(WEFT_FOREVER);
}

void frozen_in_acquire_or_release(void) {
  freeze_among_waiters(wait_and_release);
}

// The second withdrawal has a cell to sweep.
static void give_up_twice(void) {
  model_allow_freezing(1);
  use_pool(INSTANT);
  use_pool(INSTANT);
}

void frozen_in_withdrawal(void) {
  freeze_among_waiters(give_up_twice);
}

static uint32_t lock;

static void pass_through_lock(void) {
  weft__spin_lock(&lock);
  weft__spin_unlock(&lock);
}

static void freeze_in_lock(void) {
  model_allow_freezing(1);
  pass_through_lock();
}

// This one must fail.
void frozen_with_a_spin_lock(void) {
  TOGETHER(freeze_in_lock, pass_through_lock);
}
