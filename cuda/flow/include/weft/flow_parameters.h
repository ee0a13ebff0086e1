// The parameters that flows pass to the kernels of <weft/flow_kernels.cuh>. Nothing here is for
// users. Each kind of kernel has parameters of different sizes, so a mix-up is caught at launch:
//
//   then    (inputs, args, weft_value *result)
//   bulk    (inputs, args, struct weft__range)
//   reduce  (struct weft__reduction, identity)
//
// `inputs` is an array of as many weft__input as the function takes values, or one byte for none.
#ifndef WEFT_FLOW_PARAMETERS_H_
#define WEFT_FLOW_PARAMETERS_H_

#include <weft/flow_values.h>

enum { WEFT__BLOCK_THREADS = 256 };

struct weft__input {
  const weft_value *promised;  // in pinned memory; if NULL, `known` is the value
  weft_value known;
};

struct weft__range {
  size_t begin, end;
};

// A launch of several blocks writes an element for each to `partials`; one of one block writes
// `result`.
struct weft__reduction {
  const void *data;
  size_t count;
  void *partials;
  weft_value *result;
};

#endif
