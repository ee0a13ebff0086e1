// The deque and the queue. Each item must be taken once, with what its pusher wrote.
#include "runtime/base/deque.h"
#include "runtime/base/queue.h"
#include "tests/model/support.h"

enum { MAX_ITEMS = 4 };

static struct item {
  struct weft__work work;
  int uses_left;
} items[MAX_ITEMS];
static struct weft__deque deque;
static struct weft__queue queue;

static struct weft__work *prepare(int index) {
  items[index].uses_left = 1;
  return &items[index].work;
}

static bool use(struct weft__work *work) {
  if (work) MODEL_CHECK(WEFT__CONTAINER(work, struct item, work)->uses_left-- == 1);
  return work;
}

static void check_all_used(void) {
  for (int i = 0; i < MAX_ITEMS; i++) MODEL_CHECK(items[i].uses_left == 0);
}

static void push_then_drain(int total) {
  for (int i = 0; i < total; i++) MODEL_CHECK(weft__deque_push(&deque, prepare(i)));
  while (use(weft__deque_pop(&deque))) continue;
}

static void own_two(void) {
  push_then_drain(2);
}

static void own_four(void) {
  push_then_drain(4);
}

static void steal_once(void) {
  use(weft__deque_steal(&deque));
}

static void steal_twice(void) {
  steal_once();
  steal_once();
}

void deque_owner_and_thief_meet(void) {
  MODEL_CHECK(weft__deque_init(&deque, 2));
  TOGETHER(own_two, steal_twice);
  check_all_used();
  weft__deque_destroy(&deque);
}

void deque_grows_under_thieves(void) {
  MODEL_CHECK(weft__deque_init(&deque, 2));
  TOGETHER(own_four, steal_twice, steal_once);
  check_all_used();
  weft__deque_destroy(&deque);
}

static bool pop(void) {
  bool more = false;
  return use(weft__queue_pop_mpmc(&queue, &more));
}

static void push_first_pair(void) {
  weft__queue_push_mpmc(&queue, prepare(0));
  weft__queue_push_mpmc(&queue, prepare(1));
  pop();
}

static void push_second_pair(void) {
  weft__queue_push_mpmc(&queue, prepare(2));
  weft__queue_push_mpmc(&queue, prepare(3));
  pop();
}

static void pop_once(void) {
  pop();
}

void queue_loses_nothing(void) {
  TOGETHER(push_first_pair, push_second_pair, pop_once);
  while (pop()) continue;
  check_all_used();
}
