#include "cuda/simulator/call.h"

#include <stdio.h>
#include <string.h>

#include "cuda/simulator/capture.h"

static struct sim_function *functions;  // those called so far

static struct {
  char name[64];  // empty for any function
  uint64_t countdown;
  cudaError_t error;
} failure;

static bool is_named(const struct sim_function *function, const char *name) {
  size_t length = strlen(name);
  if (strncmp(function->name, name, length) != 0) return false;
  return function->name[length] == '\0' || strcmp(function->name + length, "_v2") == 0;
}

static bool must_fail(const struct sim_function *function) {
  if (failure.countdown == 0) return false;
  bool counts =
      failure.name[0] ? is_named(function, failure.name) : !(function->traits & SIM_RELEASES);
  return counts && --failure.countdown == 0;
}

static cudaError_t admit(const struct sim_function *function, struct sim_thread *thread) {
  if (must_fail(function)) return failure.error;
  if (weft__sim.device_count == WEFT_SIMULATOR_NO_DRIVER) return cudaErrorInsufficientDriver;
  if (weft__sim.device_count == 0) return cudaErrorNoDevice;
  if (thread->in_work) return cudaErrorNotPermitted;
  if (function->traits & SIM_CONTEXT) weft__sim_select(thread->device < 0 ? 0 : thread->device);
  if ((function->traits & SIM_HEALTHY) == SIM_HEALTHY && weft__sim_device(thread->device)->fault)
    return weft__sim_device(thread->device)->fault;
  return function->traits & SIM_UNSAFE ? weft__sim_check_unsafe_call() : cudaSuccess;
}

// These exist only under TSan.
typedef void annotation(const char *file, int line);
__attribute__((weak)) annotation AnnotateIgnoreSyncBegin, AnnotateIgnoreSyncEnd,
    AnnotateIgnoreWritesBegin, AnnotateIgnoreWritesEnd;

// Weft makes thread-local calls around every device task. If TSan saw the lock in them, all such
// tasks would seem ordered, and races between them would go unreported.
static void annotate(const struct sim_function *function, annotation *sync, annotation *accesses) {
  if ((function->traits & SIM_LOCAL) != SIM_LOCAL || !sync) return;
  sync(__FILE__, __LINE__);
  accesses(__FILE__, __LINE__);
}

struct sim_call weft__sim_enter(struct sim_function *function) {
  annotate(function, AnnotateIgnoreSyncBegin, AnnotateIgnoreWritesBegin);
  weft__sim_lock();
  if (!function->listed) {
    function->listed = true;
    function->next = functions;
    functions = function;
  }
  function->calls++;
  struct sim_thread *thread = weft__sim_thread();
  struct sim_call call = {.function = function, .earlier_error = thread->last_error};
  call.refusal = admit(function, thread);
  return call;
}

void weft__sim_leave(const struct sim_call *call) {
  if (call->function->traits & SIM_FOREIGN) weft__sim_thread()->last_error = call->earlier_error;
  weft__sim_unlock();
  annotate(call->function, AnnotateIgnoreSyncEnd, AnnotateIgnoreWritesEnd);
}

void weft__sim_reset_calls(void) {
  for (struct sim_function *function = functions; function; function = function->next)
    function->calls = 0;
  failure.countdown = 0;
}

void weft_simulator_fail_call(const char *function, uint64_t nth, cudaError_t error) {
  weft__sim_lock();
  (void)snprintf(failure.name, sizeof failure.name, "%s", function ? function : "");
  failure.countdown = nth;
  failure.error = error;
  weft__sim_unlock();
}

bool weft_simulator_failure_armed(void) {
  weft__sim_lock();
  bool armed = failure.countdown != 0;
  weft__sim_unlock();
  return armed;
}

uint64_t weft_simulator_call_count(const char *function) {
  uint64_t count = 0;
  weft__sim_lock();
  for (const struct sim_function *called = functions; called; called = called->next)
    if (!function || is_named(called, function)) count += called->calls;
  weft__sim_unlock();
  return count;
}

cudaError_t cudaPeekAtLastError(void) {
  SIM_ENTER(SIM_LOCAL);
  return weft__sim_thread()->last_error;
}

cudaError_t cudaGetLastError(void) {
  SIM_ENTER(SIM_LOCAL);
  weft__sim_thread()->last_error = cudaSuccess;
  return call_.earlier_error;
}
