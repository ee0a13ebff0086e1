#include "examples/maxwell/solver.h"

#include <math.h>

#include "examples/maxwell/maxwell_kernels.h"

static weft_kernel h_kernel = {.image = maxwell_kernels, .name = "maxwell_h"};
static weft_kernel e_kernel = {.image = maxwell_kernels, .name = "maxwell_e"};

static size_t cells(const maxwell_fields *fields) {
  return (size_t)fields->side * fields->side;
}

static weft_status h_range(weft_task *task, void *fields, const weft_values *values, size_t begin,
                           size_t end) {
  (void)task, (void)values;
  for (size_t cell = begin; cell < end; cell++) maxwell_update_h(fields, (unsigned)cell);
  return WEFT_OK;
}

static weft_status e_range(weft_task *task, void *fields, const weft_values *values, size_t begin,
                           size_t end) {
  (void)task, (void)values;
  for (size_t cell = begin; cell < end; cell++) maxwell_update_e(fields, (unsigned)cell);
  return WEFT_OK;
}

weft_flow *maxwell_flow(maxwell_fields fields, size_t steps, weft_device *const *devices,
                        size_t device_count) {
  const weft_argument args = WEFT_ARGUMENT(fields);
  const weft_bulk h = {cells(&fields), &h_kernel, args, h_range, devices, device_count};
  const weft_bulk e = {cells(&fields), &e_kernel, args, e_range, devices, device_count};
  weft_flow *step = weft_flow_just(NULL);
  step = weft_flow_bulk_kernel(step, &h);
  step = weft_flow_bulk_kernel(step, &e);
  return weft_flow_repeat_n(step, steps);
}

void maxwell_serial(const maxwell_fields *fields, size_t steps) {
  for (size_t step = 0; step < steps; step++) {
    for (unsigned cell = 0; cell < cells(fields); cell++) maxwell_update_h(fields, cell);
    for (unsigned cell = 0; cell < cells(fields); cell++) maxwell_update_e(fields, cell);
  }
}

maxwell_fields maxwell_fields_in(float *memory, unsigned side) {
  const size_t count = (size_t)side * side;
  return (maxwell_fields){memory, memory + count, memory + 2 * count, memory + 3 * count, side};
}

void maxwell_reset(const maxwell_fields *fields) {
  for (unsigned cell = 0; cell < cells(fields); cell++) {
    const unsigned row = cell / fields->side;
    const double x = (double)(cell % fields->side) / fields->side;
    const double y = (double)row / fields->side;
    const double from_pulse = hypot(x - 0.3, y - 0.4) / 0.05;
    // The floor keeps subnormal numbers, which are slow on CPUs, out of the pulse's tail.
    fields->ez[cell] = (float)fmax(exp(-from_pulse * from_pulse), 1e-12);
    fields->hx[cell] = fields->hy[cell] = 0;
    fields->response[cell] = MAXWELL_COURANT / (hypot(x - 0.65, y - 0.5) < 0.15 ? 2.25F : 1);
  }
}

double maxwell_distance(const maxwell_fields *got, const maxwell_fields *expected) {
  double difference = 0;
  double largest = 0;
  // The three fields follow each other in memory.
  for (size_t i = 0; i < 3 * cells(got); i++) {
    const double here = fabs((double)got->ez[i] - expected->ez[i]);
    if (here > difference || isnan(here)) difference = here;
    largest = fmax(largest, fabsf(expected->ez[i]));
  }
  return difference / largest;
}
