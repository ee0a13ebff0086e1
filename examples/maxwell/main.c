// Runs one flow on the host, on one device and on two, and compares each with a serial loop.
#include <stdio.h>
#include <stdlib.h>

#include "examples/maxwell/solver.h"

enum { MAX_SIDE = 16384, MAX_STEPS = 1000000000 };

struct problem {
  unsigned side;
  size_t steps;
  maxwell_fields expected, got;
};

static weft_status solve(weft_task *task, const struct problem *problem, const char *where,
                         weft_group *group, weft_device *const *devices, size_t device_count) {
  maxwell_reset(&problem->got);
  weft_flow *flow = maxwell_flow(problem->got, problem->steps, devices, device_count);
  WEFT_TRY(weft_flow_sync_wait(task, group, flow, NULL));
  const double distance = maxwell_distance(&problem->got, &problem->expected);
  printf("%-12s differs from the serial loop by %.1e\n", where, distance);
  if (distance <= MAXWELL_TOLERANCE) return WEFT_OK;
  return weft_fail(WEFT_FAILED, 0, "%s gave wrong fields", where);
}

// Managed memory can be reached from the host and every device. The runtime frees it at its end.
static weft_status allocate(weft_task *task, unsigned side, maxwell_fields *fields) {
  void *memory = NULL;
  const size_t bytes = sizeof(float) * MAXWELL_ARRAYS * side * side;
  WEFT_TRY(weft_memory_alloc(task, NULL, WEFT_MEMORY_MANAGED, bytes, &memory));
  *fields = maxwell_fields_in(memory, side);
  return WEFT_OK;
}

static weft_status solve_everywhere(weft_task *task, void *arg) {
  struct problem *problem = arg;
  weft_runtime *runtime = weft_task_runtime(task);
  weft_device *devices[] = {weft_device_at(runtime, 0), weft_device_at(runtime, 1)};
  WEFT_TRY(weft_device_move(task, devices[0]));
  WEFT_TRY(allocate(task, problem->side, &problem->expected));
  WEFT_TRY(allocate(task, problem->side, &problem->got));
  maxwell_reset(&problem->expected);
  maxwell_serial(&problem->expected, problem->steps);

  WEFT_TRY(solve(task, problem, "the host", weft_runtime_host(runtime), NULL, 0));
  WEFT_TRY(solve(task, problem, "one device", weft_device_group(devices[0]), NULL, 0));
  if (devices[1]) return solve(task, problem, "two devices", NULL, devices, 2);
  devices[1] = devices[0];
  return solve(task, problem, "two streams", NULL, devices, 2);
}

static bool parse(const char *text, long most, long *number) {
  char *end = NULL;
  *number = strtol(text, &end, 10);
  return *end == '\0' && *number >= 1 && *number <= most;
}

int main(int argc, char **argv) {
  long side = 512;
  long steps = 1000;
  if (argc > 3 || (argc > 1 && !parse(argv[1], MAX_SIDE, &side)) ||
      (argc > 2 && !parse(argv[2], MAX_STEPS, &steps))) {
    fprintf(stderr, "Usage: maxwell [SIDE [STEPS]], from 1 to %d and to %d\n", MAX_SIDE, MAX_STEPS);
    return 2;
  }
  printf("%ld x %ld cells, %ld steps\n", side, side, steps);
  struct problem problem = {.side = (unsigned)side, .steps = (size_t)steps};
  weft_runtime *runtime = NULL;
  weft_status status = weft_runtime_create(NULL, &runtime);
  if (!status) status = weft_cuda_enrol(runtime, NULL);
  if (!status) status = weft_run(runtime, solve_everywhere, &problem, NULL);
  if (status) fprintf(stderr, "maxwell: %s\n", weft_status_message(status));
  weft_runtime_destroy(runtime);
  return status ? 1 : 0;
}
