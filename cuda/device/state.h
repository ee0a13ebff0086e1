// What other libraries keep for each device.
#ifndef WEFT_CUDA_DEVICE_STATE_H_
#define WEFT_CUDA_DEVICE_STATE_H_

#include <weft/device.h>

weft_status weft__device_states_create(weft_device *device);

// Destroys each state before those that its `create` asked for. Runs on the device.
void weft__device_states_destroy(weft_device *device);

#endif
