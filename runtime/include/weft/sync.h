// A semaphore, a mutex and a channel for tasks and outside threads alike. Waiters are served as a
// pool's are. Destroy one only when no call on it is waiting; NULL is allowed.
#ifndef WEFT_SYNC_H_
#define WEFT_SYNC_H_

#include <weft/types.h>

WEFT__BEGIN

// Permits have no owner: anyone may release one. Acquire waits; the rest, any thread.
typedef struct weft_semaphore weft_semaphore;

WEFT_MUST_CHECK weft_status weft_semaphore_create(size_t permits, weft_semaphore **semaphore);
void weft_semaphore_destroy(weft_semaphore *semaphore);
WEFT_MUST_CHECK weft_status weft_semaphore_acquire(weft_task *task, weft_semaphore *semaphore,
                                                   weft_duration timeout);
void weft_semaphore_release(weft_semaphore *semaphore);

// A mutex may be held across a wait, and is not recursive. It is owned as a weft_lease is: it is
// unlocked if the job that locked it fails or its task ends, and a job can unlock its forker's but
// not a running sibling's. Lock waits; the rest, any thread.
typedef struct weft_mutex weft_mutex;

WEFT_MUST_CHECK weft_status weft_mutex_create(weft_mutex **mutex);
weft_status weft_mutex_destroy(weft_mutex *mutex);  // fails while it is locked
WEFT_MUST_CHECK weft_status weft_mutex_lock(weft_task *task, weft_mutex *mutex,
                                            weft_duration timeout);
weft_status weft_mutex_unlock(weft_task *task,
                              weft_mutex *mutex);  // fails unless the caller holds it

// A bounded FIFO of items that are copied in and out. After close, sends fail with WEFT_CLOSED,
// and so do receives once the items are gone. Send and receive wait; the rest, any thread.
typedef struct weft_channel weft_channel;

WEFT_MUST_CHECK weft_status weft_channel_create(size_t capacity, size_t item_size,
                                                weft_channel **channel);
void weft_channel_destroy(weft_channel *channel);
WEFT_MUST_CHECK weft_status weft_channel_send(weft_task *task, weft_channel *channel,
                                              const void *item, weft_duration timeout);
WEFT_MUST_CHECK weft_status weft_channel_receive(weft_task *task, weft_channel *channel,
                                                 weft_duration timeout, void *item);
void weft_channel_close(weft_channel *channel);

WEFT__END

#endif
