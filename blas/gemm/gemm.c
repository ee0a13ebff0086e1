#include <weft/gemm.h>

#include "blas/gemm/coalesce.h"
#include "blas/lease/workspace.h"
#include "blas/planner/product.h"

struct large_product {
  const weft__engine *engine;
  const weft__planner *planner;
  weft__cublas_call call;
};

static weft_status call_cublas(const weft_stream *stream, void *workspace, void *arg) {
  const struct large_product *large = arg;
  weft__handle *handle = NULL;
  WEFT_TRY(weft__handles_take(large->engine->handles, stream->cuda, workspace, &handle));
  const uint64_t no_shift = 0;
  const weft_status status =
      weft__cublas_enqueue(large->planner, handle->cublas, &large->call, &no_shift);
  weft__handles_put(large->engine->handles, handle);
  return status;
}

static weft_status compute(weft_task *task, weft_device *device, weft_gemm_type type,
                           const weft_gemm_product *product, bool tf32) {
  weft__engine *engine = NULL;
  WEFT_TRY(weft__engine_of(task, device, &engine));
  const weft__planner planner =
      weft__engine_planner(engine, type, &(weft_gemm_options){.tf32 = tf32});
  weft__caller_class *callers = NULL;
  WEFT_TRY(weft__caller_class_of(task, device, &callers));
  if (!weft__suits_cublas(&planner, product))
    return weft__coalesce(task, callers, engine, &planner, product);
  struct large_product large = {engine, &planner, {.product = *product, .count = 1}};
  weft__launch launch = {call_cublas, &large, .scratch_bytes = WEFT__WORKSPACE_BYTES};
  return weft__launchers_run(task, &callers->calls, &launch);
}

static weft_status check(weft_gemm_type type, const weft_gemm_product *product) {
  if (!product) return weft_fail(WEFT_INVALID, 0, "the product is NULL");
  WEFT_TRY(weft__type_check(type));
  WEFT_TRY(weft__product_check(type, product));
  return weft__product_check_overlap(type, product);
}

weft_status weft_gemm(weft_task *task, weft_gemm_type type, const weft_gemm_product *product,
                      const weft_gemm_call_options *options) {
  if (!task) return weft_fail(WEFT_INVALID, 0, "weft_gemm is for tasks");
  weft_status status = check(type, product);
  if (status) return weft_fail(status->code, 0, "weft_gemm: %s", status->message);
  WEFT_TRY(weft_cancelled(task));
  // The wait is on the host, since one on the device would hold up a whole batch.
  if (options) WEFT_TRY(weft_completion_wait(task, options->after));
  if (!weft__product_writes(product)) return WEFT_OK;

  const bool tf32 = options && options->tf32;
  weft_device *device = weft_device_current();
  if (device) return compute(task, device, type, product, tf32);
  device = weft_device_default(weft_task_runtime(task));
  if (!device) return weft_fail(WEFT_UNAVAILABLE, 0, "weft_gemm needs an enrolled device");
  WEFT_TRY(weft_device_push(device));
  status = compute(task, device, type, product, tf32);
  weft_device_pop();
  return status;
}
