// Everything in @weft//runtime. Each header below is the reference for its part.
//
// The comments use three phrases:
//   "Any thread"  a task, an outside thread, a hook or a poller may call it. It never waits.
//   "Tasks only"  `task` must be the pointer that the running function was given.
//   "Waits"       a task parks, and an outside thread, which passes NULL as `task`, blocks.
//                 Hooks and pollers must not call it.
//
// A task that parks may go on on another worker of its group. errno and C++ exception state
// follow it. Other thread-local data, a held pthread mutex and the floating-point modes do not.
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
