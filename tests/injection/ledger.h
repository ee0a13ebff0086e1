// Stands between Weft and the C library, through the linker's --wrap: it counts the memory,
// mappings and threads that are asked for and still held, and refuses the requests it is told to.
#ifndef WEFT_TESTS_INJECTION_LEDGER_H_
#define WEFT_TESTS_INJECTION_LEDGER_H_

#include <weft/types.h>

WEFT__BEGIN

struct ledger {
  long requests;
  long refusals;
  long blocks;  // held now, as are the next three
  long block_bytes;
  long mapped_bytes;
  long threads;
};

struct ledger ledger_read(void);

// Refuses `count` requests, starting with the `nth` from now, where 0 is the next.
void ledger_refuse(long nth, long count);

WEFT__END

#endif
