// Telling what the process made from what it inherited through fork().
#ifndef WEFT_RUNTIME_BASE_GENERATION_H_
#define WEFT_RUNTIME_BASE_GENERATION_H_

#include <stdint.h>
#include <weft/status.h>

// How many fork() calls separate this process from the one that first made a runtime.
extern uint32_t weft__fork_generation;

extern const weft_error weft__made_before_fork;

// Fails in the child of a fork() that came after `generation`.
static inline weft_status weft__check_generation(uint32_t generation) {
  return generation == weft__fork_generation ? WEFT_OK : &weft__made_before_fork;
}

#endif
