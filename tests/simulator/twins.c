#include <sched.h>
#include <stdatomic.h>
#include <weft/simulator.h>

static cudaError_t append_digit(const weft_simulator_launch *launch) {
  int *number = *(int **)launch->arguments[0];
  if (!number) return cudaErrorIllegalAddress;
  *number = *number * 10 + *(int *)launch->arguments[1];
  return cudaSuccess;
}

static cudaError_t wait_for(const weft_simulator_launch *launch) {
  atomic_int *gate = *(atomic_int **)launch->arguments[0];
  while (!atomic_load(gate)) sched_yield();
  return cudaSuccess;
}

WEFT_SIMULATOR_KERNEL(append_digit, append_digit, sizeof(int *), sizeof(int))
WEFT_SIMULATOR_KERNEL(wait_for, wait_for, sizeof(int *))
