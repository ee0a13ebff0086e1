#include <pthread.h>
#include <weft/gemm.h>

#include "blas/coalesce.h"
#include "blas/planner/product.h"

// Large products have handles of their own, so that they hold up neither batches nor programs.
static weft_handle_type reserved_handles;

static void describe_reserved_handles(void) {
  reserved_handles = weft_blas_handles;
  reserved_handles.name = "weft_gemm handles";
  reserved_handles.count = 4;
}

static weft_status call_cublas(weft_task *task, const weft__planner *planner,
                               const weft_gemm_product *product) {
  static pthread_once_t described = PTHREAD_ONCE_INIT;
  pthread_once(&described, describe_reserved_handles);
  weft_handle_lease lease;
  WEFT_TRY(weft_handle_acquire(task, &reserved_handles, WEFT_UNINTERRUPTIBLE, &lease));
  const weft__cublas_call call = {.product = *product, .count = 1};
  const uint64_t no_shift = 0;
  weft_status status = weft__cublas_enqueue(planner, lease.handle, &call, &no_shift);
  weft_status finished = weft_stream_finish(task, &lease.stream);
  return status ? status : finished;
}

static weft_status compute(weft_task *task, weft_device *device, weft_gemm_type type,
                           const weft_gemm_product *product, bool tf32) {
  weft__engine *engine = NULL;
  WEFT_TRY(weft__engine_of(task, device, &engine));
  const weft__planner planner =
      weft__engine_planner(engine, type, &(weft_gemm_options){.tf32 = tf32});
  if (weft__suits_cublas(&planner, product)) return call_cublas(task, &planner, product);
  return weft__coalesce(task, engine, &planner, product);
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
