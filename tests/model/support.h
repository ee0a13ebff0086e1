// What scenarios share.
#ifndef WEFT_TESTS_MODEL_SUPPORT_H_
#define WEFT_TESTS_MODEL_SUPPORT_H_

#include <weft/runtime.h>

#include "runtime/base/system.h"
#include "tests/model/checker/model.h"
#include "tests/model/scenarios.h"

#define MUST(call) MODEL_CHECK((call) == WEFT_OK)

// Long enough to join a waiter list, and over by the time the waiter next looks at the clock.
#define INSTANT ((weft_duration)1)

// Long enough for a thief to ask, lose patience and seize.
#define PATIENT (30 * WEFT_MICROSECOND)

// Runs each function on a thread of its own, and explores from there.
#define TOGETHER(...) together((void (*const[])(void)){__VA_ARGS__, NULL})
void together(void (*const *functions)(void));

// A latch blocks a thread without calling Weft, and orders nothing.
void latch_open(uint32_t *latch);
void latch_wait(uint32_t *latch);

weft_pool *make_pool(size_t size);
weft_lease take_now(weft_pool *pool);

// Its workers are asleep, and search for `spin` once woken.
weft_runtime *make_runtime(int workers, weft_duration spin);
weft_future *submit(weft_runtime *runtime, weft_fn fn, const weft_options *options);
weft_status finish(weft_future *future);

// Adds one to the int at `counter`, with a plain write.
weft_status count(weft_task *task, void *counter);
// The same, after giving other threads a turn.
weft_status dawdle(weft_task *task, void *counter);

// latch_open and latch_wait, as tasks.
weft_status open_latch(weft_task *task, void *latch);
weft_status await_latch(weft_task *task, void *latch);

// Destroys the runtime once every worker is counted asleep. If places were miscounted, that is
// never, and the run hangs.
void settle_and_destroy(weft_runtime *runtime);

#endif
