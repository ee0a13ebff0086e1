// Reductions: one launch folds the data to an element for each block, and another folds those.
#include <math.h>

#include "cuda/flow/arguments.h"
#include "cuda/flow/kernel.h"
#include "cuda/flow/reductions.h"
#include "cuda/flow/segment.h"

// Fewer would spend more time combining threads than reading.
enum { BYTES_PER_THREAD = 128 };

struct reduce {
  struct weft__step step;
  weft_kernel *kernel;
  const void *data;
  size_t count;
  weft_argument identity[];
};

static weft_status fold(const struct reduce *reduce, const struct weft__segment *segment,
                        const void *data, size_t count, unsigned blocks) {
  const struct weft__reduction job = {data, count, segment->scratch.partials,
                                      segment->scratch.result};
  return weft__launch_reduction(segment, reduce->kernel, blocks, job, reduce->identity[0]);
}

static weft_status run_reduce(struct weft__run *run, const struct weft__step *step) {
  const struct reduce *reduce = (const struct reduce *)step;
  const unsigned blocks =
      weft__blocks_for(reduce->count, BYTES_PER_THREAD / reduce->identity->size);
  struct weft__segment *segment = NULL;
  WEFT_TRY(weft__segment_enter(run, WEFT_FOREVER, &segment));
  if (blocks == 1) {
    WEFT_TRY(weft__segment_promise(run, segment));
    return fold(reduce, segment, reduce->data, reduce->count, 1);
  }
  WEFT_TRY(weft__scratch_need_partials(run->task, &segment->stream, &segment->scratch));
  WEFT_TRY(fold(reduce, segment, reduce->data, reduce->count, blocks));
  WEFT_TRY(weft__segment_promise(run, segment));
  return fold(reduce, segment, segment->scratch.partials, blocks, 1);
}

weft_flow *weft_flow_reduce_kernel(weft_flow *flow, const void *data, size_t count,
                                   weft_kernel *kernel, weft_argument identity) {
  if (count && !data) return weft__flow_refuse(flow, "the data of a reduce step is NULL");
  if (identity.size > WEFT_VALUE_BYTES)
    return weft__flow_refuse(flow, "a reduce step's elements are larger than WEFT_VALUE_BYTES");
  const struct reduce model = {
      {.run = run_reduce, .trigger = WEFT__ON_VALUES}, kernel, data, count};
  struct weft__step *step = weft__kernel_step(&flow, &model, sizeof model, kernel, &identity, 1);
  return weft__flow_adopt(flow, step);
}

#define KERNEL(kernel) {.image = weft__reductions, .name = "weft__" #kernel}
#define NUMBER(type, sum, least, most)                                 \
  {                                                                    \
    sizeof((weft_value){.type = 0}.type),                              \
        {KERNEL(sum_##sum), KERNEL(min_##type), KERNEL(max_##type)}, { \
      {.type = 0}, {.type = (most)}, {                                 \
        .type = (least)                                                \
      }                                                                \
    }                                                                  \
  }

// In the order of weft_number, and then of weft_operator.
static struct number {
  size_t size;
  weft_kernel kernels[3];
  weft_value identities[3];
} numbers[] = {
    NUMBER(i8, u8, INT8_MIN, INT8_MAX),     NUMBER(i16, u16, INT16_MIN, INT16_MAX),
    NUMBER(i32, u32, INT32_MIN, INT32_MAX), NUMBER(i64, u64, INT64_MIN, INT64_MAX),
    NUMBER(u8, u8, 0, UINT8_MAX),           NUMBER(u16, u16, 0, UINT16_MAX),
    NUMBER(u32, u32, 0, UINT32_MAX),        NUMBER(u64, u64, 0, UINT64_MAX),
    NUMBER(f32, f32, -INFINITY, INFINITY),  NUMBER(f64, f64, -INFINITY, INFINITY),
};

weft_flow *weft_flow_reduce(weft_flow *flow, const void *data, size_t count, weft_number type,
                            weft_operator op) {
  if (type < WEFT_I8 || type > WEFT_F64 || op < WEFT_SUM || op > WEFT_MAX)
    return weft__flow_refuse(flow, "a reduce step needs a weft_number and then a weft_operator");
  struct number *number = &numbers[type - WEFT_I8];
  if ((uintptr_t)data % number->size)
    return weft__flow_refuse(flow, "the data of a reduce step is not aligned for its type");
  return weft_flow_reduce_kernel(flow, data, count, &number->kernels[op - WEFT_SUM],
                                 (weft_argument){&number->identities[op - WEFT_SUM], number->size});
}
