// A buffer is memory that orders the streams that use it, on any device: a reader runs after the
// last writer, and a writer after the readers too. "Last" is by the order of weft_buffer_use calls.
//
// A use that follows failed work fails too. A task that would wait for a lease of its own gets
// WEFT_INVALID, and nothing is done.
#ifndef WEFT_BUFFER_H_
#define WEFT_BUFFER_H_

#include <weft/memory.h>
#include <weft/stream.h>

WEFT__BEGIN

enum { WEFT_MAX_USES = 64 };

typedef struct weft_buffer weft_buffer;

typedef enum weft_access { WEFT_READ = 1, WEFT_WRITE } weft_access;

typedef struct weft_use {
  weft_buffer *buffer;
  weft_access access;  // a writer may read too
} weft_use;

// Allocates a buffer on the current device. Waits.
WEFT_MUST_CHECK weft_status weft_buffer_create(weft_task *task, weft_memory_kind kind, size_t bytes,
                                               weft_buffer **buffer);

// Makes a buffer of memory that someone else owns and frees. Any thread.
WEFT_MUST_CHECK weft_status weft_buffer_wrap(void *data, size_t bytes, weft_buffer **buffer);

// Frees the buffer after its last use, and returns that work's error. Call it before destroying the
// runtimes that used it. NULL is allowed. Waits, whatever is cancelled.
weft_status weft_buffer_destroy(weft_task *task, weft_buffer *buffer);

// Any thread.
void *weft_buffer_data(const weft_buffer *buffer);
size_t weft_buffer_size(const weft_buffer *buffer);

// Says which buffers the stream's work uses from now until this lease ends, and orders that work.
// A lease says so once, for all its buffers together, so that no two can wait for each other.
// Waits, whatever is cancelled, until the leases that it must follow have ended, but not for their
// work.
WEFT_MUST_CHECK weft_status weft_buffer_use(weft_task *task, const weft_stream *stream,
                                            const weft_use *uses, size_t count);

// Returns once the host may access the buffer in that way, as far as earlier uses go. It counts as
// a use that ends when it returns. Waits, whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_buffer_wait(weft_task *task, weft_buffer *buffer,
                                             weft_access access);

WEFT__END

#endif
