// What every simulated entry point does first: lock, count the call, inject a failure, find a
// context.
#ifndef WEFT_CUDA_SIMULATOR_CALL_H_
#define WEFT_CUDA_SIMULATOR_CALL_H_

#include "cuda/simulator/machine.h"

enum sim_call_traits {
  SIM_PLAIN = 0,
  SIM_CONTEXT = 1,   // creates a context on device 0 if the thread has none
  SIM_HEALTHY = 3,   // as SIM_CONTEXT, and fails if the current device has faulted
  SIM_RELEASES = 4,  // spared when calls of any name are failed in turn
  SIM_UNSAFE = 8,    // forbidden while a capture is open, depending on the capture modes
  SIM_FOREIGN = 16,  // belongs to the driver or cuBLAS, so leaves cudart's last error alone
  SIM_LOCAL = 36,    // as SIM_RELEASES, and concerns only its thread, so TSan sees it order nothing
};

struct sim_function {
  const char *name;
  unsigned traits;
  uint64_t calls;
  bool listed;
  struct sim_function *next;
};

struct sim_call {
  const struct sim_function *function;
  cudaError_t refusal;
  cudaError_t earlier_error;
};

struct sim_call weft__sim_enter(struct sim_function *function);
void weft__sim_leave(const struct sim_call *call);

// Records `error` as the thread's last error, and returns it.
static inline cudaError_t weft__sim_report(cudaError_t error) {
  if (error != cudaSuccess && error != cudaErrorNotReady) weft__sim_thread()->last_error = error;
  return error;
}

void weft__sim_reset_calls(void);

// Opens an entry point whose result is convert(a cudaError_t). The lock is held until it returns.
#define SIM_ENTER_AS(convert, call_traits)                                                      \
  static struct sim_function function_ = {.name = __func__, .traits = (unsigned)(call_traits)}; \
  __attribute__((cleanup(weft__sim_leave))) const struct sim_call call_ =                       \
      weft__sim_enter(&function_);                                                              \
  if (call_.refusal != cudaSuccess) return convert(call_.refusal)

#define SIM_ENTER(call_traits) SIM_ENTER_AS(weft__sim_report, call_traits)

#define SIM_REQUIRE(condition, error) \
  if (!(condition)) return weft__sim_report(error)

#define SIM_TRY(expression)                     \
  do {                                          \
    const cudaError_t error_ = (expression);    \
    SIM_REQUIRE(error_ == cudaSuccess, error_); \
  } while (0)

// Stores a getter's answer.
#define SIM_ANSWER(out, value) \
  ((out) ? (*(out) = (value), (cudaError_t)cudaSuccess) : weft__sim_report(cudaErrorInvalidValue))

#endif  // WEFT_CUDA_SIMULATOR_CALL_H_
