// A fiber's claims on leases, as plain data. sync/claims.h says what they mean.
#ifndef WEFT_RUNTIME_SCHEDULER_CLAIM_LIST_H_
#define WEFT_RUNTIME_SCHEDULER_CLAIM_LIST_H_

#include <weft/pool.h>

struct weft__claim {
  weft_pool *pool;  // NULL once the fiber itself has released the lease
  uint32_t slot;    // the pool's
  uint32_t generation;
  uint64_t serial;
  uint32_t level;
};

// Two cover a handle and a stream.
enum { WEFT__FIRST_CLAIMS = 2 };

// Serials and levels both rise along `at`.
struct weft__claims {
  struct weft__claim *at;
  uint32_t count;
  uint32_t capacity;
  uint64_t next_serial;
  struct weft__claim first[WEFT__FIRST_CLAIMS];
};

static inline void weft__claims_init(struct weft__claims *claims) {
  claims->at = claims->first;
  claims->capacity = WEFT__FIRST_CLAIMS;
}

#endif
