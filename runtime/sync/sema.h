// A sema is a semaphore that hands out tokens, and keeps a list for each priority of those who wait
// for one. Pools, semaphores and channels are built from it. Taking, putting and withdrawing are
// lock-free.
//
// One word holds the idle tokens, a flag that someone may be waiting, and a version. A waiter joins
// a list and then sets the flag, which it can do only while no token is idle. A token goes idle
// only by a swap that shows that the flag was clear, or that nobody has set it since the lists were
// seen empty. So no token is idle while anyone waits, and nobody can barge. That swap or a signal
// to a waiter is the last step of a put, so whoever gets the token may destroy the sema.
#ifndef WEFT_RUNTIME_SYNC_SEMA_H_
#define WEFT_RUNTIME_SYNC_SEMA_H_

#include "runtime/base/system.h"
#include "runtime/base/work.h"
#include "runtime/sync/waiter_list.h"
#include "runtime/wait/wait.h"

WEFT__BEGIN

enum { WEFT__MAX_TOKENS = INT32_MAX };

// How the state holds the idle tokens.
enum weft__idle_form {
  WEFT__COUNT,  // their number, since they are all alike
  WEFT__SET,    // a bit for each
  WEFT__STACK,  // one more than the topmost
};

// A numbered token's place in the stack of idle ones.
struct weft__token_link {
  uint32_t below;
  uint32_t depth;
};

struct weft__sema {
  alignas(WEFT__LINE) uint64_t state;
  uint8_t choices;
  uint16_t misses;  // of takers in a row who lingered in vain
  bool lingers;     // takers spin briefly before they join a list
  enum weft__idle_form form;
  uint32_t closers;
  weft_status refusal;  // set once, before the sema closes
  struct weft__token_link *links;
  struct weft__source source;
  struct weft__waiter_list waiters[WEFT__PRIORITIES];
};

// A waiter's place in a list.
struct weft__ticket {
  struct weft__cell *cell;  // NULL if there was no need to join one
  uint32_t token;
  uint8_t priority;
};

// `sema` is zeroed, and `name` is a noun for reports. Tokens are numbered from 0 if there are
// `links`, one for each. If not, their numbers mean nothing, and more may be put than were taken.
void weft__sema_init(struct weft__sema *sema, const char *name, uint32_t tokens,
                     struct weft__token_link *links);
void weft__sema_destroy(struct weft__sema *sema);

// Waits, as weft__wait does, but `task` has been resolved. `*token` starts as the one that the
// caller would like best.
weft_status weft__sema_take(weft_task *task, struct weft__sema *sema, weft_duration timeout,
                            uint32_t *token);
void weft__sema_put(struct weft__sema *sema, uint32_t token);
uint32_t weft__sema_idle(const struct weft__sema *sema);

// Fails present and future takers with the first `why`.
void weft__sema_close(struct weft__sema *sema, weft_status why);

// Unless it fails, weft__sema_enlist arranges one WEFT__DONE, maybe at once. Then either
// weft__sema_withdraw returns true, or weft__sema_collect must follow that signal.
weft_status weft__sema_enlist(struct weft__sema *sema, int priority, struct weft__waiter *waiter,
                              struct weft__ticket *ticket);
bool weft__sema_withdraw(struct weft__sema *sema, struct weft__ticket *ticket);
weft_status weft__sema_collect(struct weft__ticket *ticket, uint32_t *token);

WEFT__END

#endif
