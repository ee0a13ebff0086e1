// C11's atomics. Each word remembers its last few stores, and a load may return any of them that is
// not older than one its thread has heard of. So stores are delayed, and seen out of order.
#include "tests/model/checker/run.h"

enum { HISTORY = 4, TABLE_BITS = 11 };

struct store {
  uint64_t value;
  struct clock released;
  struct clock seen_at;  // when each thread first read or wrote it; 0 for never
  int step;
  bool sequential;  // a sequentially consistent operation read or wrote it
};

static struct word {
  void *address;
  uint32_t run;
  unsigned count;
  struct store stores[HISTORY];
} words[1 << TABLE_BITS];

static uint64_t read_bytes(const void *address, size_t size) {
  uint64_t value = 0;
  memcpy(&value, address, size);
  return value;
}

static struct store *store_at(struct word *word, unsigned age) {
  return &word->stores[(word->count - 1 - age) % HISTORY];
}

// A plain write, such as the one that initializes a word, starts its history afresh.
static struct word *find(void *address, uint64_t value) {
  uint32_t index = hash((uintptr_t)address, TABLE_BITS);
  for (int probes = 0; words[index].run == run.number && words[index].address != address;
       probes++) {
    if (probes >> TABLE_BITS) model_fail("too many atomic words");
    index = (index + 1) % (1 << TABLE_BITS);
  }
  struct word *word = &words[index];
  if (word->run != run.number || store_at(word, 0)->value != value) {
    word->address = address;
    word->run = run.number;
    word->count = 1;
    word->stores[0] = (struct store){.value = value};
  }
  return word;
}

static bool hides_older(const struct store *store, int order) {
  if (store->step <= run.barrier_step || (store->sequential && order == __ATOMIC_SEQ_CST))
    return true;
  for (int i = 0; i < MAX_THREADS; i++)
    if (store->seen_at.of[i] && store->seen_at.of[i] <= run.clocks[run.thread].of[i]) return true;
  return false;
}

static unsigned choose_age(struct word *word, int order) {
  unsigned oldest = 0;
  while (oldest + 1 < HISTORY && oldest + 1 < word->count &&
         !hides_older(store_at(word, oldest), order))
    oldest++;
  return (unsigned)choose_store((int)oldest + 1);
}

static void see(struct store *store, int order) {
  uint16_t *seen_at = &store->seen_at.of[run.thread];
  if (!*seen_at) *seen_at = run.clocks[run.thread].of[run.thread];
  store->sequential |= order == __ATOMIC_SEQ_CST;
}

static void write_word(struct word *word, const struct model_operation *operation, uint64_t value) {
  struct store store = {.value = read_bytes(&value, operation->size), .step = run.step};
  if (operation->kind != MODEL_STORE) store.released = store_at(word, 0)->released;
  see(&store, operation->order);
  if (operation->order != __ATOMIC_RELAXED) release(&store.released);
  word->count++;
  *store_at(word, 0) = store;
  memcpy(operation->word, &value, operation->size);
}

static uint64_t new_value(const struct model_operation *operation, uint64_t old) {
  switch (operation->kind) {
    case MODEL_ADD:
      return old + operation->value;
    case MODEL_OR:
      return old | operation->value;
    case MODEL_AND:
      return old & operation->value;
    default:
      return operation->value;
  }
}

static enum model_fault fault_at(const struct model_operation *operation) {
  const struct model_bug *bug = &run.bug;
  bool here = bug->function && strcmp(bug->function, operation->function) == 0 &&
              strncmp(bug->operation, operation->text, strlen(bug->operation)) == 0;
  return here ? bug->fault : MODEL_NO_FAULT;
}

uint64_t model_atomic(struct model_operation operation) {
  // Only the making of the model's own fibers gets here, and it counts them.
  if (!run.observing) return 0;
  threads_step();
  enum model_fault fault = fault_at(&operation);
  if (fault == MODEL_RELAXED) operation.order = __ATOMIC_RELAXED;
  bool loads = operation.kind == MODEL_LOAD, writes = !loads;
  struct word *word = find(operation.word, read_bytes(operation.word, operation.size));
  unsigned age = loads ? choose_age(word, operation.order) : 0;
  struct store *store = store_at(word, age);
  const bool gives_zero = fault == MODEL_ZERO || (loads && fault == MODEL_SKIPPED);
  uint64_t old = store->value, result = gives_zero ? 0 : old;
  if (operation.kind != MODEL_STORE) {
    see(store, operation.order);
    if (operation.order != __ATOMIC_RELAXED) acquire(&store->released);
  }
  if (operation.kind == MODEL_CAS) {
    result = writes = fault == MODEL_BLIND || old == read_bytes(operation.expected, operation.size);
    if (!writes) memcpy(operation.expected, &old, operation.size);
  }
  trace(&operation, result, age);
  check_access(operation.word, operation.size, ATOMIC | (writes ? WRITE : READ));
  if (writes && fault != MODEL_SKIPPED) write_word(word, &operation, new_value(&operation, old));
  return result;
}
