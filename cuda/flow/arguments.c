#include "cuda/flow/arguments.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

static size_t padded(size_t size) {
  return (size + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
}

static const char *flaw(const weft_kernel *kernel, const weft_argument *args, size_t count) {
  if (!kernel) return "the kernel of a flow's step is NULL";
  if (count > WEFT_MAX_ARGUMENTS) return "a kernel has more than WEFT_MAX_ARGUMENTS arguments";
  for (size_t i = 0; i < count; i++) {
    if (!args || !args[i].data || !args[i].size)
      return "a kernel's argument is empty: use WEFT_ARGUMENT or WEFT_NO_ARGS";
    if (args[i].size > WEFT_MAX_ARGUMENT_BYTES)
      return "a kernel's argument is larger than WEFT_MAX_ARGUMENT_BYTES";
  }
  return NULL;
}

void *weft__kernel_step(weft_flow **flow, const void *model, size_t size, const weft_kernel *kernel,
                        const weft_argument *args, size_t count) {
  const char *why = flaw(kernel, args, count);
  if (why) {
    *flow = weft__flow_refuse(*flow, why);
    return NULL;
  }
  size_t offset = padded(size + count * sizeof *args);
  size_t total = offset;
  for (size_t i = 0; i < count; i++) total += padded(args[i].size);
  char *step = malloc(total);
  if (!step) {
    *flow = weft__flow_spoil(*flow, &weft__flow_no_memory);
    return NULL;
  }
  memcpy(step, model, size);
  weft_argument *copies = (weft_argument *)(void *)(step + size);
  for (size_t i = 0; i < count; offset += padded(args[i++].size))
    copies[i] = (weft_argument){memcpy(step + offset, args[i].data, args[i].size), args[i].size};
  return step;
}
