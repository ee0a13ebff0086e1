#ifndef WEFT_INTERNAL_CLOCK_H_
#define WEFT_INTERNAL_CLOCK_H_

#include <weft/types.h>

WEFT__BEGIN

// Monotonic nanoseconds of real time, even under the debug scheduler.
int64_t weft__now(void);

WEFT__END

#endif
