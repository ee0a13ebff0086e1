// What a group remembers of how long its loops' bodies take. It is a hint: a record may be lost to
// a race or to another body, and the next loop may be nothing like the last.
#ifndef WEFT_RUNTIME_LOOP_COST_H_
#define WEFT_RUNTIME_LOOP_COST_H_

#include <weft/types.h>

// The time that one worker would need for `count` indices; WEFT_FOREVER for an unknown body.
weft_duration weft__loop_cost(const weft_group *group, uintptr_t body, size_t count);

// `spent` is summed over all calls of the body. `count` is not zero.
void weft__loop_cost_record(weft_group *group, uintptr_t body, size_t count, weft_duration spent);

#endif
