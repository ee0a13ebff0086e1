// Weft leaves pointers to its code all over the process: threads, their destructors, and handlers
// for signals, fork() and exit(). A later signal handler may chain to Weft's, so they cannot all be
// taken back. Whichever library holds Weft therefore stays mapped after dlclose().
#ifndef WEFT_RUNTIME_BASE_LOADER_H_
#define WEFT_RUNTIME_BASE_LOADER_H_

#include <stdint.h>

// Does the same for the library that holds `address`. It takes the loader's lock, so it is for
// constructors: a worker could wait for ever on a thread that is inside dlopen().
void weft__keep_loaded(uintptr_t address);

#endif
