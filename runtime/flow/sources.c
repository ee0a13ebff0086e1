// Steps that set the outcome or the place, and do no work.
#include <weft/group.h>
#include <weft/task.h>

#include "runtime/flow/run.h"

struct just {
  struct weft__step step;
  weft_status outcome;
  weft_values values;
};

static weft_status run_just(struct weft__run *run, const struct weft__step *step) {
  const struct just *just = (const struct just *)step;
  weft__run_set(run, &just->values);
  return just->outcome;
}

static weft_flow *begin_with(weft_status outcome, const weft_values *values) {
  struct just just = {.step.run = run_just, .outcome = outcome};
  if (values) just.values = *values;
  return weft__flow_add(weft__flow_create(), &just.step, sizeof just);
}

weft_flow *weft_flow_just(const weft_values *values) {
  if (!values) return weft__flow_create();
  if (values->count > WEFT_MAX_VALUES)
    return weft__flow_refuse(NULL, "weft_flow_just got more than WEFT_MAX_VALUES values");
  return begin_with(WEFT_OK, values);
}

weft_flow *weft_flow_just_error(weft_status error) {
  if (!error) return weft__flow_refuse(NULL, "weft_flow_just_error got WEFT_OK");
  return begin_with(error, NULL);
}

weft_flow *weft_flow_just_stopped(void) {
  return begin_with(&weft__flow_stopped, NULL);
}

struct send {
  struct weft__step step;
  struct weft__place place;
};

static weft_status run_send(struct weft__run *run, const struct weft__step *step) {
  const struct weft__place *place = &((const struct send *)step)->place;
  if (weft_group_runtime(place->group) != weft_task_runtime(run->task))
    return weft__worse(run->outcome,
                       weft_fail(WEFT_INVALID, 0, "a flow names a group of another runtime"));
  run->place.group = place->group;
  if (place->priority) run->place.priority = place->priority;
  return run->outcome;
}

static weft_flow *send(weft_flow *flow, struct weft__place place) {
  if (!place.group) return weft__flow_refuse(flow, "a flow's group is NULL");
  if ((unsigned)place.priority > WEFT_PRIORITY_LOW)
    return weft__flow_refuse(flow, "a flow's priority is not a weft_priority");
  struct send send = {{.run = run_send}, place};
  return weft__flow_add(flow, &send.step, sizeof send);
}

weft_flow *weft_flow_schedule(weft_group *group, weft_priority priority) {
  const struct weft__place place = {group, priority};
  weft_flow *flow = send(weft__flow_create(), place);
  if (!weft__flow_error(flow)) flow->opening = place;
  return flow;
}

weft_flow *weft_flow_starts_on(weft_group *group, weft_flow *flow) {
  return weft__flow_nest(weft_flow_schedule(group, WEFT_PRIORITY_INHERIT), WEFT__ON_VALUES, flow);
}

weft_flow *weft_flow_continues_on(weft_flow *flow, weft_group *group) {
  return send(flow, (struct weft__place){.group = group});
}

weft_flow *weft_flow_schedule_from(weft_group *group, weft_flow *flow) {
  return weft_flow_continues_on(flow, group);
}
