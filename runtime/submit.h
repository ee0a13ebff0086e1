#ifndef WEFT_RUNTIME_SUBMIT_H_
#define WEFT_RUNTIME_SUBMIT_H_

#include "runtime/spawned.h"

// Gives out the result of a submission whose scope has closed, and lets go of its record.
void weft__submission_end(struct weft__spawned *spawned, weft_status status);

#endif
