// The kernel gives a process's signal to any thread that does not block it. So Weft's threads block
// them, all but those that a thread causes itself and those of profilers. What is here keeps that
// from reaching further than it must.
#ifndef WEFT_RUNTIME_BASE_SIGNAL_MASK_H_
#define WEFT_RUNTIME_BASE_SIGNAL_MASK_H_

#include <signal.h>

// For a thread that the caller is about to start: gives its mask, and the argument for
// weft__masked_main, or NULL if there is no memory. Discard that if the thread does not start.
void *weft__masked_start_make(void *(*main)(void *arg), void *arg, sigset_t *blocked);
void weft__masked_start_discard(void *start);

// Calls `main`. The child of a fork() in it gets the program's mask back.
void *weft__masked_main(void *start);

// Takes the signals that raise() or pthread_kill() aimed at this thread, and that Weft's mask has
// held back. It costs a system call.
void weft__deliver_raised_signals(void);

#endif
