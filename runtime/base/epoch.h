// Frees memory once no thread can still be reading it, by Concurrency Kit's epochs.
#ifndef WEFT_RUNTIME_BASE_EPOCH_H_
#define WEFT_RUNTIME_BASE_EPOCH_H_

#include <weft/types.h>

WEFT__BEGIN

// The first field of a block from malloc().
struct weft__retired {
  void *opaque[2];
};

// A section, which neither nests nor parks. Any thread.
struct weft__epoch_reader *weft__epoch_enter(void);
void weft__epoch_exit(struct weft__epoch_reader *reader);

// Frees the block once every section that is now open has ended. Any thread, in a section or not.
void weft__epoch_retire(struct weft__retired *block);

// Frees what it can of what this thread, and threads that have ended, retired. Not in a section.
void weft__epoch_flush(void);

WEFT__END

#endif
