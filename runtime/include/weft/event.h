// An event happens once and carries a status. A zeroed weft_event is ready for use, needs no
// cleanup, and must stay in place until every wait on it has returned. Whoever sets it does not
// touch it once it can be seen as set.
#ifndef WEFT_EVENT_H_
#define WEFT_EVENT_H_

#include <weft/types.h>

WEFT__BEGIN

struct weft_event {
  uintptr_t weft__state;
  int64_t weft__counts;
};

// Wakes every waiter with `status`. Only the first call counts, and returns true. Any thread.
bool weft_event_set(weft_event *event, weft_status status);

// Any thread.
bool weft_event_is_set(const weft_event *event);

// The event's status, or why the wait ended first. With WEFT_UNINTERRUPTIBLE the wait itself
// cannot fail. Waits.
WEFT_MUST_CHECK weft_status weft_event_wait(weft_task *task, weft_event *event,
                                            weft_duration timeout);

WEFT__END

#endif
