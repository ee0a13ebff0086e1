// Everything in @weft//cuda. Each header below is the reference for its part, and uses the phrases
// that <weft/runtime.h> explains, with one more:
//   "On the device"  the device in question must be the caller's weft_device_current().
//
// Whatever is not marked so may be called from any device or none, and leaves the caller's
// selection as it was.
#ifndef WEFT_CUDA_H_
#define WEFT_CUDA_H_

#include <weft/buffer.h>
#include <weft/completion.h>
#include <weft/cuda_flow.h>
#include <weft/cuda_status.h>
#include <weft/device.h>
#include <weft/enrol.h>
#include <weft/handle.h>
#include <weft/kernel.h>
#include <weft/memory.h>
#include <weft/runtime.h>
#include <weft/stream.h>

#endif
