// Steps that pass one outcome to a host function: then, upon_* and let_*.
#include "runtime/flow/run.h"

// Exactly one of the functions is set.
struct handler {
  struct weft__step step;
  weft_then_fn then;
  weft_error_fn upon_error;
  weft_let_fn let;
  weft_let_error_fn let_error;
  void *arg;
};

static weft_status run_then(struct weft__run *run, const struct weft__step *step) {
  const struct handler *handler = (const struct handler *)step;
  WEFT_TRY(handler->then
               ? handler->then(run->task, handler->arg, &run->values)
               : handler->upon_error(run->task, handler->arg, run->outcome, &run->values));
  if (run->values.count <= WEFT_MAX_VALUES) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "a step left more than WEFT_MAX_VALUES values");
}

static weft_status run_let(struct weft__run *run, const struct weft__step *step) {
  const struct handler *handler = (const struct handler *)step;
  weft_values values = run->values;
  weft_flow *next = handler->let ? handler->let(run->task, handler->arg, &values)
                                 : handler->let_error(run->task, handler->arg, run->outcome);
  weft__run_flow(run, next);
  // Its work may still use `values`, and the flow itself.
  weft__run_settle(run);
  weft_flow_drop(next);
  return run->outcome;
}

static weft_flow *add(weft_flow *flow, enum weft__trigger trigger, struct handler handler) {
  const bool lets = handler.let || handler.let_error;
  if (!lets && !handler.then && !handler.upon_error)
    return weft__flow_refuse(flow, "the function of a flow's step is NULL");
  handler.step =
      (struct weft__step){.run = lets ? run_let : run_then, .trigger = trigger, .on_host = true};
  return weft__flow_add(flow, &handler.step, sizeof handler);
}

weft_flow *weft_flow_then(weft_flow *flow, weft_then_fn fn, void *arg) {
  return add(flow, WEFT__ON_VALUES, (struct handler){.then = fn, .arg = arg});
}

weft_flow *weft_flow_upon_error(weft_flow *flow, weft_error_fn fn, void *arg) {
  return add(flow, WEFT__ON_ERROR, (struct handler){.upon_error = fn, .arg = arg});
}

weft_flow *weft_flow_upon_stopped(weft_flow *flow, weft_then_fn fn, void *arg) {
  return add(flow, WEFT__ON_STOPPED, (struct handler){.then = fn, .arg = arg});
}

weft_flow *weft_flow_let_value(weft_flow *flow, weft_let_fn fn, void *arg) {
  return add(flow, WEFT__ON_VALUES, (struct handler){.let = fn, .arg = arg});
}

weft_flow *weft_flow_let_error(weft_flow *flow, weft_let_error_fn fn, void *arg) {
  return add(flow, WEFT__ON_ERROR, (struct handler){.let_error = fn, .arg = arg});
}

weft_flow *weft_flow_let_stopped(weft_flow *flow, weft_let_fn fn, void *arg) {
  return add(flow, WEFT__ON_STOPPED, (struct handler){.let = fn, .arg = arg});
}
