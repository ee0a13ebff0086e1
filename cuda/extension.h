// What other libraries keep for each device.
#ifndef WEFT_CUDA_EXTENSION_H_
#define WEFT_CUDA_EXTENSION_H_

#include <weft/device.h>

// Destroys each state before those that its `create` asked for. Runs on the device.
void weft__extensions_destroy(weft_device *device);

#endif
