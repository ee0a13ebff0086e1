// What differs between the simulator and real GPUs.
#ifndef WEFT_TESTS_CUDA_MACHINE_H_
#define WEFT_TESTS_CUDA_MACHINE_H_

#include <weft/lifecycle.h>

WEFT__BEGIN

// Lets the kernel wait_for end.
void machine_open_gate(uint64_t *gate);

// On real GPUs these do nothing, and give 0.
void machine_reset(int devices, weft_schedule schedule, uint64_t seed);
void machine_pause(int device, bool paused);
void machine_shrink(size_t bytes);     // sets the size of device 0
void machine_unload(void);             // what CUDA does by itself at exit
size_t machine_resources(int device);  // objects, bytes and queued work, summed

WEFT__END

#endif
