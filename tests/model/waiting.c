// Events, pools, semaphores, channels and mutexes among outside threads. A lost grant shows as a
// deadlock or a pool that cannot be destroyed, and a double one as a race on `uses`.
#include "tests/model/support.h"

static weft_pool *pool;
static weft_lease held;
static int uses[3];

static weft_event event;

static void set_event(void) {
  uses[0] = 1;
  weft_event_set(&event, WEFT_OK);
}

static void await_event(void) {
  MUST(weft_event_wait(NULL, &event, WEFT_FOREVER));
  MODEL_CHECK(uses[0] == 1);
}

static void glance_at_event(void) {
  if (!weft_event_wait(NULL, &event, INSTANT)) MODEL_CHECK(uses[0] == 1);
}

void event_is_set_as_waits_expire(void) {
  event = (weft_event){0};
  uses[0] = 0;
  TOGETHER(await_event, glance_at_event, glance_at_event, set_event);
}

// An event needs no cleanup, so the last to give up must free every alarm.
void event_is_never_set(void) {
  event = (weft_event){0};
  TOGETHER(glance_at_event, glance_at_event, glance_at_event);
}

static weft_code use_pool(weft_duration timeout) {
  weft_lease lease;
  weft_status status = weft_pool_acquire(NULL, pool, timeout, &lease);
  if (status) return status->code;
  uses[lease.slot]++;
  MUST(weft_lease_release(NULL, lease));
  return WEFT_SUCCESS;
}

static void wait_patiently(void) {
  MODEL_CHECK(use_pool(WEFT_FOREVER) == WEFT_SUCCESS);
}

static void wait_briefly(void) {
  weft_code code = use_pool(INSTANT);
  MODEL_CHECK(code == WEFT_SUCCESS || code == WEFT_TIMED_OUT);
}

static void release_held(void) {
  uses[held.slot]++;
  MUST(weft_lease_release(NULL, held));
}

static void hold_the_only_lease(void) {
  pool = make_pool(1);
  held = take_now(pool);
}

void pool_is_contended(void) {
  hold_the_only_lease();
  TOGETHER(wait_patiently, wait_patiently, release_held);
  MUST(weft_pool_destroy(pool));
}

// The top of the idle stack goes and comes back, with something else beneath it.
static void swap_slots(void) {
  weft_lease first, second;
  MUST(weft_pool_acquire(NULL, pool, WEFT_FOREVER, &first));
  MUST(weft_pool_acquire(NULL, pool, WEFT_FOREVER, &second));
  MUST(weft_lease_release(NULL, first));
  uses[second.slot]++;
  MODEL_CHECK(weft_pool_idle(pool) < weft_pool_size(pool));
  MUST(weft_lease_release(NULL, second));
}

void pool_slots_are_reused(void) {
  pool = make_pool(3);
  TOGETHER(wait_patiently, swap_slots, wait_patiently);
  MUST(weft_pool_destroy(pool));
}

void waiter_withdraws_at_a_release(void) {
  hold_the_only_lease();
  TOGETHER(wait_briefly, wait_patiently, release_held);
  MUST(weft_pool_destroy(pool));
}

static void wait_briefly_twice(void) {
  wait_briefly();
  wait_briefly();
}

void waiter_list_is_swept_while_it_is_served(void) {
  hold_the_only_lease();
  TOGETHER(wait_patiently, wait_briefly_twice, wait_briefly, release_held);
  MUST(weft_pool_destroy(pool));
}

static void wait_until_closed(void) {
  weft_code code = use_pool(WEFT_FOREVER);
  MODEL_CHECK(code == WEFT_SUCCESS || code == WEFT_CLOSED);
}

static void close_pool(void) {
  weft_pool_close(pool, WEFT_OK);
}

void pool_closes_on_waiters(void) {
  hold_the_only_lease();
  TOGETHER(wait_until_closed, wait_until_closed, release_held, close_pool);
  MUST(weft_pool_destroy(pool));
}

static weft_semaphore *semaphore;

static void take_two_and_destroy(void) {
  for (int i = 0; i < 2; i++) MUST(weft_semaphore_acquire(NULL, semaphore, WEFT_FOREVER));
  weft_semaphore_destroy(semaphore);
}

static void give_permit(void) {
  weft_semaphore_release(semaphore);
}

void semaphore_is_destroyed_by_its_taker(void) {
  MUST(weft_semaphore_create(0, &semaphore));
  TOGETHER(take_two_and_destroy, give_permit, give_permit);
}

static weft_channel *channel;
static int sent[2], received;

static void send_from(int sender) {
  for (int item = 1; item <= 2 - sender; item++)
    if (!weft_channel_send(NULL, channel, &item, WEFT_FOREVER)) sent[sender] += item;
}

static void send_two(void) {
  send_from(0);
}

static void send_and_close(void) {
  send_from(1);
  weft_channel_close(channel);
}

static void receive_all(void) {
  for (int item = 0; !weft_channel_receive(NULL, channel, WEFT_FOREVER, &item);) received += item;
}

void channel_closes_on_senders(void) {
  sent[0] = sent[1] = received = 0;
  MUST(weft_channel_create(2, sizeof(int), &channel));
  TOGETHER(receive_all, send_two, send_and_close);
  MODEL_CHECK(received == sent[0] + sent[1]);
  weft_channel_destroy(channel);
}

static weft_mutex *mutex;

// All threads' thread-locals have one address here, so the second holder must be a task.
static weft_status lock_and_unlock(weft_task *task, void *arg) {
  (void)arg;
  WEFT_TRY(weft_mutex_lock(task, mutex, WEFT_FOREVER));
  return weft_mutex_unlock(task, mutex);
}

void mutex_is_unlocked_by_a_stranger(void) {
  weft_runtime *runtime = make_runtime(1, INSTANT);
  MUST(weft_mutex_create(&mutex));
  MUST(lock_and_unlock(NULL, NULL));
  model_begin();
  weft_future *future = submit(runtime, lock_and_unlock, NULL);
  model_yield();
  MODEL_CHECK(weft_mutex_unlock(NULL, mutex));
  MUST(finish(future));
  MUST(weft_mutex_destroy(mutex));
  MUST(weft_runtime_destroy(runtime));
}
