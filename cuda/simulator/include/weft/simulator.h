// Controls for the CUDA simulator, which stands in for cudart and cuBLAS at link time.
//
// Programs call the ordinary CUDA API. This header is for the tests around them: it sets up the
// simulated machine, supplies the kernels, injects faults and reports what CUDA would hide. Any
// thread may call any function here.
//
// The environment is read on first use:
//   WEFT_SIMULATED_DEVICES=N                 how many devices there are; 2 if unset
//   WEFT_SCHEDULE=fifo|lifo|random[:SEED]    see weft_simulator_schedule
#ifndef WEFT_SIMULATOR_H_
#define WEFT_SIMULATOR_H_

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  WEFT_SIMULATOR_MAX_DEVICES = 64,
  WEFT_SIMULATOR_MAX_ARGUMENTS = 32,
  WEFT_SIMULATOR_NO_DRIVER = -1,
};

// ---- The machine ----

// Replaces the machine by one with `device_count` untouched devices: no contexts, no peer access,
// no faults, zeroed call counts, and the schedule that the environment asks for. With 0, calls
// return cudaErrorNoDevice; with WEFT_SIMULATOR_NO_DRIVER, cudaErrorInsufficientDriver.
// Work in flight ends first. Every stream, event, pool and allocation dies; kernels stay.
void weft_simulator_reset(int device_count);

// Sets how much memory a device has. The default is 80 GiB, of which only touched pages are real.
void weft_simulator_set_memory(int device, size_t bytes);

// Sets what a device reports as its compute capability. The default is 9.0.
void weft_simulator_set_capability(int device, int major, int minor);

// Says whether devices can map each other's memory. By default they can.
void weft_simulator_set_peer_capable(bool capable);

// Sets how many peers a device can map before cudaErrorTooManyPeers. By default there is no limit.
void weft_simulator_set_peer_limit(int peers);

// Says whether a device has stream-ordered memory pools, which some vGPUs lack. By default it does.
void weft_simulator_set_memory_pools(int device, bool supported);

typedef enum weft_simulator_schedule {
  // Background threads run the streams, side by side. This is the default.
  WEFT_SIMULATOR_THREADS,
  // The others start no thread. Work advances only inside calls that query or synchronize, on the
  // caller's thread: a query runs one operation, and a synchronize as many as it takes. The next
  // operation is the oldest, the newest or a seeded pick of those that are free to start.
  WEFT_SIMULATOR_FIFO,
  WEFT_SIMULATOR_LIFO,
  WEFT_SIMULATOR_RANDOM,
} weft_simulator_schedule;

// Overrides WEFT_SCHEDULE until the next reset.
void weft_simulator_set_schedule(weft_simulator_schedule schedule, uint64_t seed);

// While a device is paused it accepts work and starts none, so a test can look at work in flight.
void weft_simulator_set_paused(int device, bool paused);

// ---- Kernels ----

// One launch, as its twin sees it.
typedef struct weft_simulator_launch {
  const char *name;
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  int device;
  void *const *arguments;  // arguments[i] points at the launch's own copy of argument i
} weft_simulator_launch;

// A twin does on the host what one whole launch of its kernel does on a GPU. Device pointers are
// host pointers. It must not call CUDA. Returning an error (cudaErrorIllegalAddress, say) is a
// kernel fault, and poisons the device.
typedef cudaError_t (*weft_simulator_twin)(const weft_simulator_launch *launch);

// Makes cudaLibraryGetKernel find `name` in every library; other names give
// cudaErrorSymbolNotFound. A launch copies its arguments, and the simulator cannot read device
// code, so `argument_sizes` lists the size of each of the kernel's parameters and ends with 0.
// Both the name and the list are copied. Registering a name again replaces its twin.
void weft_simulator_register_kernel(const char *name, weft_simulator_twin twin,
                                    const size_t *argument_sizes);

// Registers a twin before main. The Bazel library that holds it needs `alwayslink = True`.
//
//   WEFT_SIMULATOR_KERNEL(scale, scale_twin, sizeof(float *), sizeof(int))
//
// A kernel with no parameters lists the single size 0.
#define WEFT_SIMULATOR_KERNEL(name, twin, ...)                           \
  __attribute__((constructor)) static void weft__register_##name(void) { \
    static const size_t sizes[] = {__VA_ARGS__, 0};                      \
    weft_simulator_register_kernel(#name, twin, sizes);                  \
  }

// ---- Faults ----

// Makes the `nth` call from now (1 is the next) of the cudart or cuBLAS function `function` do
// nothing and return `error`; a cuBLAS function returns the nearest cublasStatus_t. Names carry no
// _v2 suffix. With NULL, calls of every function count, except those that only release something or
// report the last error. One failure is armed at a time, and `nth` = 0 disarms it.
void weft_simulator_fail_call(const char *function, uint64_t nth, cudaError_t error);

// Says whether the failure above is still to come. A loop that fails each call in turn ends here.
bool weft_simulator_failure_armed(void);

// Poisons a device as a faulting kernel does: its queued work is dropped, host functions and
// stream writes included, and calls on it return `error` until cudaDeviceReset.
void weft_simulator_fault_device(int device, cudaError_t error);

// ---- What CUDA would hide ----

typedef struct weft_simulator_usage {
  bool has_context;
  size_t streams;  // created and not yet destroyed, as are the next four
  size_t events;
  size_t memory_pools;
  size_t graphs;  // graphs and executable graphs
  size_t blas_handles;
  size_t device_bytes;  // allocated and not yet freed, as are the next two
  size_t pinned_bytes;
  size_t managed_bytes;
  size_t queued;  // operations enqueued and not yet finished
  uint64_t kernels_run;
} weft_simulator_usage;

// Pinned and managed memory count towards the device that was current when they were allocated.
weft_simulator_usage weft_simulator_device_usage(int device);

// Counts the calls of `function` since the last reset, failed ones included; NULL counts all.
uint64_t weft_simulator_call_count(const char *function);

// The device whose context is current on this thread, or -1. Unlike cudaGetDevice it tells "none"
// from device 0.
int weft_simulator_current_device(void);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_SIMULATOR_H_
