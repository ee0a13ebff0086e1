#include "runtime/gate.h"

#include <weft/task.h>

#include "runtime/worker.h"

// The state. Its stock is 0 if no token is idle. Every change advances the version.
#define STOCK_BITS 31
#define STOCK ((UINT64_C(1) << STOCK_BITS) - 1)
#define WAITING (STOCK + 1)
#define CLOSED (WAITING << 1)
#define VERSION (CLOSED << 1)

// See `linger`.
enum { PAUSES_PER_ROUND = 4, MISSES_TO_GIVE_UP = 32, MISSES_PER_RETRY = 256 };

// The model checker makes these two smaller.
#ifndef WEFT__LINGER
#define WEFT__LINGER 64
#endif
#ifndef WEFT__MAX_SET
#define WEFT__MAX_SET STOCK_BITS
#endif

static uint64_t load_state(const struct weft__gate *gate) {
  return WEFT__LOAD(&gate->state, ACQUIRE);  // pairs with update
}

// A plain load would fetch the cache line shared, and the update would have to fetch it again.
static uint64_t load_to_update(struct weft__gate *gate) {
  weft__prefetch_to_write(&gate->state);
  return load_state(gate);
}

static bool update(struct weft__gate *gate, uint64_t *seen, uint64_t state) {
  return WEFT__CAS(&gate->state, seen, state + VERSION);
}

static weft_status refusal_of(const struct weft__gate *gate) {
  return WEFT__LOAD(&gate->refusal, RELAXED);
}

// These read shelves that may be changing. What they find counts only if the state has not moved.

static uint32_t count_idle(const struct weft__gate *gate, uint64_t state) {
  uint32_t stock = state & STOCK;
  if (gate->stock == WEFT__SET) return (uint32_t)__builtin_popcount(stock);
  if (gate->stock == WEFT__COUNT || !stock) return stock;
  return WEFT__LOAD(&gate->shelves[stock - 1].depth, ACQUIRE);  // pairs with with_token
}

static uint64_t without_token(const struct weft__gate *gate, uint64_t state, uint32_t *token) {
  uint32_t stock = state & STOCK;
  if (gate->stock == WEFT__COUNT) return state - 1;
  if (gate->stock == WEFT__SET) {
    if (*token >= STOCK_BITS || !(stock >> *token & 1)) *token = (uint32_t)__builtin_ctz(stock);
    return state - (1U << *token);
  }
  *token = stock - 1;
  return (state & ~STOCK) | WEFT__LOAD(&gate->shelves[*token].below, RELAXED);
}

static uint64_t with_token(struct weft__gate *gate, uint64_t state, uint32_t token) {
  if (gate->stock == WEFT__COUNT) return state + ((state & STOCK) != STOCK);
  if (gate->stock == WEFT__SET) return state | 1U << token;
  WEFT__STORE(&gate->shelves[token].below, (uint32_t)(state & STOCK), RELAXED);
  // Whoever reads this depth must also see that the state has moved.
  WEFT__STORE(&gate->shelves[token].depth, count_idle(gate, state) + 1, RELEASE);
  return (state & ~STOCK) | (token + 1);
}

uint32_t weft__gate_idle(const struct weft__gate *gate) {
  for (;;) {
    uint64_t state = load_state(gate);
    uint32_t idle = count_idle(gate, state);
    if (load_state(gate) == state) return idle;
  }
}

// Returns whether it took a token. If not, `*state` says why.
static bool try_take(struct weft__gate *gate, uint64_t *state, uint32_t *token) {
  for (*state = load_to_update(gate); *state & STOCK && !(*state & CLOSED);)
    if (update(gate, state, without_token(gate, *state, token))) return true;
  return false;
}

// Wins the cell whose turn it is, or finds every line empty.
static struct weft__cell *win_next(struct weft__gate *gate) {
  struct weft__reader *reader = weft__epoch_enter();
  struct weft__cell *cell = NULL;
  do {
    struct weft__cell *fronts[WEFT__RANKS];
    unsigned ready = 0;
    for (int rank = 0; rank < WEFT__RANKS; rank++) {
      fronts[rank] = weft__line_front(&gate->lines[rank]);
      if (fronts[rank]) ready |= 1U << rank;
    }
    uint8_t before = WEFT__LOAD(&gate->turn, RELAXED), turn = before;
    cell = ready ? fronts[weft__choose(ready, &turn)] : NULL;
    if (turn != before) WEFT__STORE(&gate->turn, turn, RELAXED);
  } while (cell && !weft__cell_win(cell));
  weft__epoch_exit(reader);
  return cell;  // its waiter keeps it until the signal
}

void weft__gate_put(struct weft__gate *gate, uint32_t token) {
  uint64_t state = load_to_update(gate);
  do {
    struct weft__cell *cell = (state & (WAITING | CLOSED)) == WAITING ? win_next(gate) : NULL;
    if (cell) {
      cell->token = token;
      weft__waiter_signal(cell->waiter, WEFT__DONE);
      return;
    }
  } while (!update(gate, &state, with_token(gate, state, token) & ~WAITING));
}

void weft__gate_close(struct weft__gate *gate, weft_status why) {
  WEFT__ADD(&gate->closers, 1);
  weft_status first = WEFT_OK;
  if (!WEFT__CAS(&gate->refusal, &first, why)) why = first;
  WEFT__OR(&gate->state, CLOSED);
  for (struct weft__cell *cell; (cell = win_next(gate));) {
    cell->refusal = why;
    weft__waiter_signal(cell->waiter, WEFT__DONE);
  }
  WEFT__ADD(&gate->closers, -1);
}

// Flags the gate for a cell that has just joined, unless it has closed or a token has gone idle.
static bool announce(struct weft__gate *gate) {
  for (uint64_t state = load_state(gate); !(state & (STOCK | CLOSED));)
    if (update(gate, &state, state | WAITING)) return true;
  return false;
}

weft_status weft__gate_enlist(struct weft__gate *gate, int rank, struct weft__waiter *waiter,
                              struct weft__ticket *ticket) {
  do {
    *ticket = (struct weft__ticket){.rank = (uint8_t)rank};
    uint64_t state = 0;
    if (try_take(gate, &state, &ticket->token)) {
      weft__waiter_signal(waiter, WEFT__DONE);
      break;
    }
    if (state & CLOSED) return refusal_of(gate);
    struct weft__reader *reader = weft__epoch_enter();
    ticket->cell = weft__line_join(&gate->lines[rank], waiter);
    weft__epoch_exit(reader);
    if (!ticket->cell) return &weft__no_memory;
  } while (!announce(gate) && weft__gate_withdraw(gate, ticket));
  return WEFT_OK;
}

bool weft__gate_withdraw(struct weft__gate *gate, struct weft__ticket *ticket) {
  if (!ticket->cell) return false;
  struct weft__reader *reader = weft__epoch_enter();
  bool withdrawn = weft__line_withdraw(&gate->lines[ticket->rank], ticket->cell);
  weft__epoch_exit(reader);
  if (withdrawn) weft__cell_leave(ticket->cell);
  return withdrawn;
}

weft_status weft__gate_collect(struct weft__ticket *ticket, uint32_t *token) {
  struct weft__cell *cell = ticket->cell;
  *token = cell ? cell->token : ticket->token;
  if (!cell) return WEFT_OK;
  weft_status refusal = cell->refusal;
  weft__cell_leave(cell);
  return refusal;
}

struct taking {
  struct weft__gate *gate;
  int rank;
  struct weft__ticket ticket;
};

static weft_status enlist(void *arg, struct weft__waiter *waiter) {
  struct taking *taking = arg;
  return weft__gate_enlist(taking->gate, taking->rank, waiter, &taking->ticket);
}

static bool withdraw(void *arg) {
  struct taking *taking = arg;
  return weft__gate_withdraw(taking->gate, &taking->ticket);
}

// Once some waiters have parked, every put goes to one, and the putter's next take parks in turn.
// So it pays to wait about as long as a park and a resume take before joining the line, unless that
// keeps failing. It never overtakes: no token is idle while anyone is in the line.
static bool linger(struct weft__gate *gate, uint64_t *state, uint32_t *token) {
  uint16_t misses = WEFT__LOAD(&gate->misses, RELAXED);
  bool hopeful = misses < MISSES_TO_GIVE_UP || misses % MISSES_PER_RETRY == 0;
  for (int round = 0; hopeful && round < WEFT__LINGER && !(*state & CLOSED); round++) {
    for (int i = 0; i < PAUSES_PER_ROUND; i++) weft__pause();
    *state = load_state(gate);
    if (!(*state & STOCK) || !try_take(gate, state, token)) continue;
    if (misses) WEFT__STORE(&gate->misses, 0, RELAXED);
    return true;
  }
  WEFT__STORE(&gate->misses, (uint16_t)(WEFT__LOAD(&gate->misses, RELAXED) + 1), RELAXED);
  return false;
}

weft_status weft__gate_take(weft_task *task, struct weft__gate *gate, weft_duration timeout,
                            uint32_t *token) {
  WEFT_TRY(weft__wait_begin(task, timeout));
  uint64_t state = 0;
  if (try_take(gate, &state, token)) return WEFT_OK;
  if (gate->lingers && timeout > 0 && linger(gate, &state, token)) return WEFT_OK;
  if (state & CLOSED) return refusal_of(gate);
  struct taking taking = {.gate = gate, .rank = task ? weft__context_of(task)->rank : WEFT__NORMAL};
  WEFT_TRY(weft__wait(task, timeout, &gate->source, &taking));
  return weft__gate_collect(&taking.ticket, token);
}

void weft__gate_init(struct weft__gate *gate, const char *name, uint32_t tokens,
                     struct weft__shelf *shelves) {
  gate->source = (struct weft__source){name, enlist, withdraw};
  gate->shelves = shelves;
  if (!shelves) {
    gate->stock = WEFT__COUNT;
    gate->state = tokens;
  } else if (tokens <= WEFT__MAX_SET) {
    gate->stock = WEFT__SET;
    gate->state = (UINT64_C(1) << tokens) - 1;
  } else {
    gate->stock = WEFT__STACK;
    while (tokens--) gate->state = with_token(gate, gate->state, tokens);
  }
}

void weft__gate_destroy(struct weft__gate *gate) {
  // Those whom a close has failed may get here before it has returned. Pairs with its last step.
  for (unsigned spins = 0; WEFT__LOAD(&gate->closers, ACQUIRE);) weft__relax(&spins);
  bool had_waiters = false;
  for (int rank = 0; rank < WEFT__RANKS; rank++) {
    had_waiters |= WEFT__LOAD(&gate->lines[rank].first, RELAXED) != NULL;
    weft__line_destroy(&gate->lines[rank]);
  }
  if (had_waiters) weft__epoch_flush();
}
