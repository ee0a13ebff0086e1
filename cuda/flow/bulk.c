// A kernel over a range of indices: on the flow's device, on several, or else on the host.
#include <weft/group.h>
#include <weft/task.h>

#include "cuda/device/list.h"
#include "cuda/flow/arguments.h"
#include "cuda/flow/kernel.h"
#include "cuda/flow/segment.h"

struct bulk {
  struct weft__step step;
  struct weft__bulk host;
  weft_kernel *kernel;
  size_t device_count;
  weft_argument args[];  // the kernel's, then the list of devices if there is one
};

static weft_status launch(const struct bulk *bulk, const struct weft__run *run,
                          const struct weft__segment *segment, struct weft__range range) {
  if (range.begin == range.end) return WEFT_OK;
  struct weft__inputs inputs;
  weft__inputs_of(run, &inputs);
  const weft_launch shape = {.grid.x = weft__blocks_for(range.end - range.begin, 1),
                             .block.x = WEFT__BLOCK_THREADS};
  return weft__launch_with_inputs(segment, bulk->kernel, shape, &inputs, bulk->args[0],
                                  WEFT_ARGUMENT(range));
}

static weft_status run_in_place(struct weft__run *run, const struct weft__step *step) {
  const struct bulk *bulk = (const struct bulk *)step;
  if (bulk->host.fn && !weft__device_of_group(run->place.group)) {
    WEFT_TRY(weft__run_settle(run));
    return weft__run_on_host(run, &bulk->host.step);
  }
  struct weft__segment *segment = NULL;
  WEFT_TRY(weft__segment_enter(run, WEFT_FOREVER, &segment));
  return launch(bulk, run, segment, (struct weft__range){0, bulk->host.count});
}

// Enqueues from this worker, with no move: that is quicker than waking one on each device.
static weft_status launch_share(const struct bulk *bulk, const struct weft__run *run,
                                struct weft__run *share, size_t index) {
  weft_device *device = ((weft_device *const *)bulk->args[1].data)[index];
  if (weft_group_runtime(weft_device_group(device)) != weft_task_runtime(run->task))
    return weft_fail(WEFT_INVALID, 0, "a bulk step names a device of another runtime");
  const size_t each = bulk->host.count / bulk->device_count;
  const size_t extra = bulk->host.count % bulk->device_count;
  const size_t begin = index * each + (index < extra ? index : extra);
  struct weft__segment *segment = NULL;
  WEFT_TRY(weft_device_push(device));
  weft_status status = weft__segment_open(share, WEFT_FOREVER, &segment);
  if (!status)
    status =
        launch(bulk, run, segment, (struct weft__range){begin, begin + each + (index < extra)});
  status = weft__worse(status, weft__run_close(share));
  return weft__worse(status, weft_device_pop());
}

static weft_status run_across(struct weft__run *run, const struct weft__step *step) {
  const struct bulk *bulk = (const struct bulk *)step;
  WEFT_TRY(weft__run_close(run));
  if (bulk->device_count > 1) WEFT_TRY(weft__run_merge(run));
  struct weft__run all = {0};
  weft_status status = WEFT_OK;
  for (size_t i = 0; i < bulk->device_count && !status; i++) {
    struct weft__run share;
    weft__run_fork(run, &share);
    status = launch_share(bulk, run, &share, i);
    weft__run_join(&all, &share);
  }
  if (!status) weft__run_supersede(run);
  weft__run_join(run, &all);
  return status;
}

static bool lists_devices(const weft_bulk *bulk) {
  if (!bulk->devices || bulk->device_count > WEFT_MAX_DEVICES) return false;
  for (size_t i = 0; i < bulk->device_count; i++)
    if (!bulk->devices[i]) return false;
  return bulk->device_count > 0;
}

weft_flow *weft_flow_bulk_kernel(weft_flow *flow, const weft_bulk *bulk) {
  if (!bulk) return weft__flow_refuse(flow, "the description of a bulk step is NULL");
  const bool across = bulk->devices || bulk->device_count;
  if (across && !lists_devices(bulk))
    return weft__flow_refuse(flow,
                             "a bulk step must list 1 to WEFT_MAX_DEVICES devices, none NULL");
  const struct bulk model = {
      .step = {.run = across ? run_across : run_in_place, .trigger = WEFT__ON_VALUES},
      .kernel = bulk->kernel,
      .device_count = bulk->device_count};
  const weft_argument args[] = {bulk->args, {bulk->devices, bulk->device_count * sizeof(void *)}};
  struct bulk *step =
      weft__kernel_step(&flow, &model, sizeof model, bulk->kernel, args, across ? 2 : 1);
  if (step) step->host = weft__bulk_step(bulk->count, bulk->host, (void *)step->args[0].data);
  return weft__flow_adopt(flow, (struct weft__step *)step);
}
