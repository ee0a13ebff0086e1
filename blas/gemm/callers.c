#include "blas/gemm/callers.h"

#include <pthread.h>
#include <stdlib.h>

#include "blas/planner/product.h"

// Batches get as many as CUDA has hardware queues. Each of the others has a workspace for cuBLAS.
enum { BATCH_LAUNCHERS = 8, CALL_LAUNCHERS = 4 };

typedef struct device_callers {
  weft__caller_class *newest;  // atomic
  pthread_mutex_t adding;
  weft__launchers *batches;
  weft__launchers *calls;
} device_callers;

static weft__caller_class *newest(device_callers *all) {
  return WEFT__LOAD(&all->newest, SEQ_CST);  // pairs with `add`
}

static void destroy_class(weft__caller_class *callers) {
  weft__launch_quota_destroy(&callers->batches);
  weft__launch_quota_destroy(&callers->calls);
  free(callers);
}

static void destroy(weft_device *device, void *state) {
  (void)device;
  device_callers *all = state;
  for (weft__caller_class *callers = newest(all), *older; callers; callers = older) {
    older = callers->older;
    destroy_class(callers);
  }
  weft__launchers_destroy(all->batches);
  weft__launchers_destroy(all->calls);
  pthread_mutex_destroy(&all->adding);
  free(all);
}

static weft_status create(weft_task *task, weft_device *device, void **state) {
  (void)task;
  device_callers *all = *state = malloc(sizeof *all);
  if (!all) return weft__gemm_no_memory();
  *all = (device_callers){.adding = PTHREAD_MUTEX_INITIALIZER,
                          .batches = weft__launchers_create(BATCH_LAUNCHERS),
                          .calls = weft__launchers_create(CALL_LAUNCHERS)};
  if (all->batches && all->calls) return WEFT_OK;
  destroy(device, all);
  return weft__gemm_no_memory();
}

static weft__caller_class *find(device_callers *all, const weft_task *task) {
  const weft_group *group = weft_task_group(task);
  const weft_priority priority = weft_task_priority(task);
  weft__caller_class *at = newest(all);
  while (at && (at->group != group || at->priority != priority)) at = at->older;
  return at;
}

static weft_status add(device_callers *all, const weft_task *task) {
  weft__caller_class *made = aligned_alloc(alignof(weft__caller_class), sizeof *made);
  if (!made) return weft__gemm_no_memory();
  *made =
      (weft__caller_class){weft_task_group(task), weft_task_priority(task), .older = newest(all)};
  weft_status status = weft__launch_quota_create(all->batches, &made->batches);
  if (!status) status = weft__launch_quota_create(all->calls, &made->calls);
  if (status) {
    destroy_class(made);
    return status;
  }
  WEFT__STORE(&all->newest, made, SEQ_CST);  // pairs with `newest`
  return WEFT_OK;
}

weft_status weft__caller_class_of(weft_task *task, weft_device *device,
                                  weft__caller_class **callers) {
  static const weft_device_extension extension = {create, destroy};
  void *state = NULL;
  WEFT_TRY(weft_device_state(task, device, &extension, &state));
  device_callers *all = state;
  *callers = find(all, task);
  if (*callers) return WEFT_OK;
  pthread_mutex_lock(&all->adding);
  const weft_status status = find(all, task) ? WEFT_OK : add(all, task);
  pthread_mutex_unlock(&all->adding);
  *callers = find(all, task);
  return status;
}
