// Naming the task whose stack has overflowed. The SIGSEGV handler prints one line, and hands every
// fault on to whatever handled it before. It needs a stack of its own on each thread.
#ifndef WEFT_RUNTIME_INSPECT_OVERFLOW_H_
#define WEFT_RUNTIME_INSPECT_OVERFLOW_H_

#include "runtime/scheduler/probes.h"

// Each at most once for the process, and in this order.
void weft__overflow_prepare(void);
void weft__overflow_install(void);

// Makes the thread known to the handler. Gives it a stack for signals, unless it has one, and
// returns whether it did. It must call weft__signal_stack_end before that memory goes.
bool weft__signal_stack_begin(void *memory);
void weft__signal_stack_end(void);

// The same for an outside thread, with memory that lasts until the thread ends.
void weft__signal_stack_map(void);

#endif
