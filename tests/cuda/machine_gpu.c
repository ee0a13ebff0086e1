#include "tests/cuda/machine.h"

void machine_open_gate(uint64_t *gate) {
  *(volatile uint64_t *)gate = 1;
}

void machine_reset(int devices, weft_schedule schedule, uint64_t seed) {
  (void)devices, (void)schedule, (void)seed;
}

void machine_pause(int device, bool paused) {
  (void)device, (void)paused;
}

void machine_shrink(size_t bytes) {
  (void)bytes;
}

void machine_unload(void) {}

size_t machine_resources(int device) {
  (void)device;
  return 0;
}
