#include "cuda/flow/state.h"

#include <stdlib.h>

#include "runtime/flow/extension.h"

static weft_status create(weft_task *task, weft_device *device, void **state) {
  (void)task, (void)device;
  *state = calloc(1, sizeof(struct weft__flow_state));
  return *state ? WEFT_OK : &weft__flow_no_memory;
}

static void destroy(weft_device *device, void *state) {
  (void)device;
  free(state);
}

struct weft__flow_state *weft__flow_state_of(weft_task *task, weft_device *device) {
  static const weft_device_extension extension = {create, destroy};
  void *state = NULL;
  return weft_device_state(task, device, &extension, &state) ? NULL : state;
}
