// Everything in @weft//runtime. Each header below is the reference for its part.
//
// The comments use three phrases:
//   "Any thread"  a task, an outside thread, a hook or a poller may call it. It never waits.
//   "Tasks only"  `task` must be the pointer that the running function was given.
//   "Waits"       a task parks, and an outside thread, which passes NULL as `task`, blocks.
//                 Hooks and pollers must not call it.
//
// Only a wait moves a task to another thread: a fork, fold, loop or reduction in which no job waits
// returns on the thread that called it. Leases, floating-point modes, C++ exception state and errno
// follow a task that moves. Thread-local data and a held pthread mutex do not, and a thread-local's
// address from before the wait, which a compiler may keep, is still the old thread's. That goes for
// errno's address too, in a file that includes none of these headers.
#ifndef WEFT_RUNTIME_H_
#define WEFT_RUNTIME_H_

#include <weft/event.h>
#include <weft/flow.h>
#include <weft/fork.h>
#include <weft/group.h>
#include <weft/hooks.h>
#include <weft/inspect.h>
#include <weft/lifecycle.h>
#include <weft/loop.h>
#include <weft/pool.h>
#include <weft/status.h>
#include <weft/submit.h>
#include <weft/sync.h>
#include <weft/task.h>

#endif
