#include <weft/loop.h>

#include "runtime/flow/extension.h"

struct loop {
  const struct weft__bulk *bulk;
  const weft_values *values;
};

static weft_status run_range(weft_task *task, void *arg, size_t begin, size_t end) {
  const struct loop *loop = arg;
  return loop->bulk->fn(task, loop->bulk->arg, loop->values, begin, end);
}

static weft_status run_bulk(struct weft__run *run, const struct weft__step *step) {
  struct loop loop = {(const struct weft__bulk *)step, &run->values};
  return weft_for(run->task, loop.bulk->count, run_range, &loop, NULL);
}

struct weft__bulk weft__bulk_step(size_t count, weft_bulk_fn fn, void *arg) {
  return (struct weft__bulk){
      {.run = run_bulk, .trigger = WEFT__ON_VALUES, .on_host = true}, count, fn, arg};
}

weft_flow *weft_flow_bulk(weft_flow *flow, size_t count, weft_bulk_fn fn, void *arg) {
  if (!fn) return weft__flow_refuse(flow, "the function of a bulk step is NULL");
  struct weft__bulk bulk = weft__bulk_step(count, fn, arg);
  return weft__flow_add(flow, &bulk.step, sizeof bulk);
}
