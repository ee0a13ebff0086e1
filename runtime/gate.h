// A gate hands out tokens, and keeps a line for each rank of those who wait for one. Pools,
// semaphores and channels are built from it. Taking, putting and withdrawing are lock-free.
//
// One word holds the idle tokens, a flag that someone may be waiting, and a version. A waiter joins
// a line and then sets the flag, which it can do only while no token is idle. A token goes idle
// only by a swap that shows that the flag was clear, or that nobody has set it since the lines were
// seen empty. So no token is idle while anyone waits, and nobody can barge. That swap or a signal
// to a waiter is the last step of a put, so whoever gets the token may destroy the gate.
#ifndef WEFT_RUNTIME_GATE_H_
#define WEFT_RUNTIME_GATE_H_

#include "runtime/line.h"
#include "runtime/system.h"
#include "runtime/wait.h"
#include "runtime/work.h"

WEFT__BEGIN

enum { WEFT__MAX_TOKENS = INT32_MAX };

// How the state holds the idle tokens.
enum weft__stock_form {
  WEFT__COUNT,  // their number, since they are all alike
  WEFT__SET,    // a bit for each
  WEFT__STACK,  // one more than the topmost
};

// A numbered token's place in the stack of idle ones.
struct weft__shelf {
  uint32_t below;
  uint32_t depth;
};

struct weft__gate {
  alignas(WEFT__LINE) uint64_t state;
  uint8_t turn;
  uint16_t misses;  // of takers in a row who lingered in vain
  bool lingers;     // takers spin briefly before they join a line
  enum weft__stock_form stock;
  uint32_t closers;
  weft_status refusal;  // set once, before the gate closes
  struct weft__shelf *shelves;
  struct weft__source source;
  struct weft__line lines[WEFT__RANKS];
};

// A waiter's place in a line.
struct weft__ticket {
  struct weft__cell *cell;  // NULL if there was no need to join one
  uint32_t token;
  uint8_t rank;
};

// `gate` is zeroed, and `name` is a noun for reports. Tokens are numbered from 0 if there are
// `shelves`, one for each. If not, their numbers mean nothing, and more may be put than were taken.
void weft__gate_init(struct weft__gate *gate, const char *name, uint32_t tokens,
                     struct weft__shelf *shelves);
void weft__gate_destroy(struct weft__gate *gate);

// Waits, as weft__wait does, but `task` has been resolved. `*token` starts as the one that the
// caller would like best.
weft_status weft__gate_take(weft_task *task, struct weft__gate *gate, weft_duration timeout,
                            uint32_t *token);
void weft__gate_put(struct weft__gate *gate, uint32_t token);
uint32_t weft__gate_idle(const struct weft__gate *gate);

// Fails present and future takers with the first `why`.
void weft__gate_close(struct weft__gate *gate, weft_status why);

// Unless it fails, weft__gate_enlist arranges one WEFT__DONE, maybe at once. Then either
// weft__gate_withdraw returns true, or weft__gate_collect must follow that signal.
weft_status weft__gate_enlist(struct weft__gate *gate, int rank, struct weft__waiter *waiter,
                              struct weft__ticket *ticket);
bool weft__gate_withdraw(struct weft__gate *gate, struct weft__ticket *ticket);
weft_status weft__gate_collect(struct weft__ticket *ticket, uint32_t *token);

WEFT__END

#endif
