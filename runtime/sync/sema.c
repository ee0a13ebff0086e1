#include "runtime/sync/sema.h"

#include <weft/task.h>

#include "runtime/scheduler/worker.h"

// The state. Its IDLE field is 0 if no token is idle. Every change advances the version.
#define IDLE_BITS 31
#define IDLE ((UINT64_C(1) << IDLE_BITS) - 1)
#define WAITING (IDLE + 1)
#define CLOSED (WAITING << 1)
#define VERSION (CLOSED << 1)

// See `linger`.
enum { PAUSES_PER_ROUND = 4, MISSES_TO_GIVE_UP = 32, MISSES_PER_RETRY = 256 };

// The model checker makes these two smaller.
#ifndef WEFT__LINGER
#define WEFT__LINGER 64
#endif
#ifndef WEFT__MAX_SET
#define WEFT__MAX_SET IDLE_BITS
#endif

static uint64_t load_state(const struct weft__sema *sema) {
  return WEFT__LOAD(&sema->state, ACQUIRE);  // pairs with update
}

// A plain load would fetch the cache line shared, and the update would have to fetch it again.
static uint64_t load_to_update(struct weft__sema *sema) {
  weft__prefetch_to_write(&sema->state);
  return load_state(sema);
}

static bool update(struct weft__sema *sema, uint64_t *seen, uint64_t state) {
  return WEFT__CAS(&sema->state, seen, state + VERSION);
}

static weft_status refusal_of(const struct weft__sema *sema) {
  return WEFT__LOAD(&sema->refusal, RELAXED);
}

// These read links that may be changing. What they find counts only if the state has not moved.

static uint32_t count_idle(const struct weft__sema *sema, uint64_t state) {
  uint32_t tokens_idle = state & IDLE;
  if (sema->form == WEFT__SET) return (uint32_t)__builtin_popcount(tokens_idle);
  if (sema->form == WEFT__COUNT || !tokens_idle) return tokens_idle;
  return WEFT__LOAD(&sema->links[tokens_idle - 1].depth, ACQUIRE);  // pairs with with_token
}

static uint64_t without_token(const struct weft__sema *sema, uint64_t state, uint32_t *token) {
  uint32_t tokens_idle = state & IDLE;
  if (sema->form == WEFT__COUNT) return state - 1;
  if (sema->form == WEFT__SET) {
    if (*token >= IDLE_BITS || !(tokens_idle >> *token & 1))
      *token = (uint32_t)__builtin_ctz(tokens_idle);
    return state - (1U << *token);
  }
  *token = tokens_idle - 1;
  return (state & ~IDLE) | WEFT__LOAD(&sema->links[*token].below, RELAXED);
}

static uint64_t with_token(struct weft__sema *sema, uint64_t state, uint32_t token) {
  if (sema->form == WEFT__COUNT) return state + ((state & IDLE) != IDLE);
  if (sema->form == WEFT__SET) return state | 1U << token;
  WEFT__STORE(&sema->links[token].below, (uint32_t)(state & IDLE), RELAXED);
  // Whoever reads this depth must also see that the state has moved.
  WEFT__STORE(&sema->links[token].depth, count_idle(sema, state) + 1, RELEASE);
  return (state & ~IDLE) | (token + 1);
}

uint32_t weft__sema_idle(const struct weft__sema *sema) {
  for (;;) {
    uint64_t state = load_state(sema);
    uint32_t idle = count_idle(sema, state);
    if (load_state(sema) == state) return idle;
  }
}

// Returns whether it took a token. If not, `*state` says why.
static bool try_take(struct weft__sema *sema, uint64_t *state, uint32_t *token) {
  for (*state = load_to_update(sema); *state & IDLE && !(*state & CLOSED);)
    if (update(sema, state, without_token(sema, *state, token))) return true;
  return false;
}

// Wins the cell whose turn it is, or finds every list empty.
static struct weft__cell *win_next(struct weft__sema *sema) {
  struct weft__epoch_reader *reader = weft__epoch_enter();
  struct weft__cell *cell = NULL;
  do {
    struct weft__cell *fronts[WEFT__PRIORITIES];
    unsigned ready = 0;
    for (int priority = 0; priority < WEFT__PRIORITIES; priority++) {
      fronts[priority] = weft__waiter_list_front(&sema->waiters[priority]);
      if (fronts[priority]) ready |= 1U << priority;
    }
    uint8_t before = WEFT__LOAD(&sema->choices, RELAXED), choices = before;
    cell = ready ? fronts[weft__choose(ready, &choices)] : NULL;
    if (choices != before) WEFT__STORE(&sema->choices, choices, RELAXED);
  } while (cell && !weft__cell_win(cell));
  weft__epoch_exit(reader);
  return cell;  // its waiter keeps it until the signal
}

void weft__sema_put(struct weft__sema *sema, uint32_t token) {
  uint64_t state = load_to_update(sema);
  do {
    struct weft__cell *cell = (state & (WAITING | CLOSED)) == WAITING ? win_next(sema) : NULL;
    if (cell) {
      cell->token = token;
      weft__waiter_signal(cell->waiter, WEFT__DONE);
      return;
    }
  } while (!update(sema, &state, with_token(sema, state, token) & ~WAITING));
}

void weft__sema_close(struct weft__sema *sema, weft_status why) {
  WEFT__ADD(&sema->closers, 1);
  weft_status first = WEFT_OK;
  if (!WEFT__CAS(&sema->refusal, &first, why)) why = first;
  WEFT__OR(&sema->state, CLOSED);
  for (struct weft__cell *cell; (cell = win_next(sema));) {
    cell->refusal = why;
    weft__waiter_signal(cell->waiter, WEFT__DONE);
  }
  WEFT__SUB(&sema->closers, 1);
}

// Flags the sema for a cell that has just joined, unless it has closed or a token has gone idle.
static bool announce(struct weft__sema *sema) {
  for (uint64_t state = load_state(sema); !(state & (IDLE | CLOSED));)
    if (update(sema, &state, state | WAITING)) return true;
  return false;
}

weft_status weft__sema_enlist(struct weft__sema *sema, int priority, struct weft__waiter *waiter,
                              struct weft__ticket *ticket) {
  do {
    *ticket = (struct weft__ticket){.priority = (uint8_t)priority};
    uint64_t state = 0;
    if (try_take(sema, &state, &ticket->token)) {
      weft__waiter_signal(waiter, WEFT__DONE);
      break;
    }
    if (state & CLOSED) return refusal_of(sema);
    struct weft__epoch_reader *reader = weft__epoch_enter();
    ticket->cell = weft__waiter_list_join(&sema->waiters[priority], waiter);
    weft__epoch_exit(reader);
    if (!ticket->cell) return &weft__no_memory;
  } while (!announce(sema) && weft__sema_withdraw(sema, ticket));
  return WEFT_OK;
}

bool weft__sema_withdraw(struct weft__sema *sema, struct weft__ticket *ticket) {
  if (!ticket->cell) return false;
  struct weft__epoch_reader *reader = weft__epoch_enter();
  bool withdrawn = weft__waiter_list_withdraw(&sema->waiters[ticket->priority], ticket->cell);
  weft__epoch_exit(reader);
  if (withdrawn) weft__cell_leave(ticket->cell);
  return withdrawn;
}

weft_status weft__sema_collect(struct weft__ticket *ticket, uint32_t *token) {
  struct weft__cell *cell = ticket->cell;
  *token = cell ? cell->token : ticket->token;
  if (!cell) return WEFT_OK;
  weft_status refusal = cell->refusal;
  weft__cell_leave(cell);
  return refusal;
}

struct taking {
  struct weft__sema *sema;
  int priority;
  struct weft__ticket ticket;
};

static weft_status enlist(void *arg, struct weft__waiter *waiter) {
  struct taking *taking = arg;
  return weft__sema_enlist(taking->sema, taking->priority, waiter, &taking->ticket);
}

static bool withdraw(void *arg) {
  struct taking *taking = arg;
  return weft__sema_withdraw(taking->sema, &taking->ticket);
}

// Once some waiters have parked, every put goes to one, and the putter's next take parks in turn.
// So it pays to wait about as long as a park and a resume take before joining the list, unless that
// keeps failing. It never overtakes: no token is idle while anyone is in the list.
static bool linger(struct weft__sema *sema, uint64_t *state, uint32_t *token) {
  uint16_t misses = WEFT__LOAD(&sema->misses, RELAXED);
  bool hopeful = misses < MISSES_TO_GIVE_UP || misses % MISSES_PER_RETRY == 0;
  for (int round = 0; hopeful && round < WEFT__LINGER && !(*state & CLOSED); round++) {
    for (int i = 0; i < PAUSES_PER_ROUND; i++) weft__pause();
    *state = load_state(sema);
    if (!(*state & IDLE) || !try_take(sema, state, token)) continue;
    if (misses) WEFT__STORE(&sema->misses, 0, RELAXED);
    return true;
  }
  WEFT__STORE(&sema->misses, (uint16_t)(WEFT__LOAD(&sema->misses, RELAXED) + 1), RELAXED);
  return false;
}

weft_status weft__sema_take(weft_task *task, struct weft__sema *sema, weft_duration timeout,
                            uint32_t *token) {
  WEFT_TRY(weft__wait_begin(task, timeout));
  uint64_t state = 0;
  if (try_take(sema, &state, token)) return WEFT_OK;
  if (sema->lingers && timeout > 0 && linger(sema, &state, token)) return WEFT_OK;
  if (state & CLOSED) return refusal_of(sema);
  struct taking taking = {.sema = sema,
                          .priority = task ? weft__context_of(task)->priority : WEFT__NORMAL};
  WEFT_TRY(weft__wait(task, timeout, &sema->source, &taking));
  return weft__sema_collect(&taking.ticket, token);
}

void weft__sema_init(struct weft__sema *sema, const char *name, uint32_t tokens,
                     struct weft__token_link *links) {
  sema->source = (struct weft__source){name, enlist, withdraw};
  sema->links = links;
  if (!links) {
    sema->form = WEFT__COUNT;
    sema->state = tokens;
  } else if (tokens <= WEFT__MAX_SET) {
    sema->form = WEFT__SET;
    sema->state = (UINT64_C(1) << tokens) - 1;
  } else {
    sema->form = WEFT__STACK;
    while (tokens--) sema->state = with_token(sema, sema->state, tokens);
  }
}

void weft__sema_destroy(struct weft__sema *sema) {
  // Those whom a close has failed may get here before it has returned. Pairs with its last step.
  for (unsigned spins = 0; WEFT__LOAD(&sema->closers, ACQUIRE);) weft__relax(&spins);
  bool had_waiters = false;
  for (int priority = 0; priority < WEFT__PRIORITIES; priority++) {
    had_waiters |= WEFT__LOAD(&sema->waiters[priority].first, RELAXED) != NULL;
    weft__waiter_list_destroy(&sema->waiters[priority]);
  }
  if (had_waiters) weft__epoch_flush();
}
