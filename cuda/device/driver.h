// The driver's context calls, reached through cudart so that a program loads with no driver.
// cudaSetDevice will not do: it cannot go back to having no context.
#ifndef WEFT_CUDA_DEVICE_DRIVER_H_
#define WEFT_CUDA_DEVICE_DRIVER_H_

#include <cuda.h>
#include <weft/status.h>

struct weft__driver {
  CUresult (*get_context)(CUcontext *context);
  CUresult (*set_context)(CUcontext context);
  CUresult (*swap_capture_mode)(CUstreamCaptureMode *mode);
  CUresult (*retain_primary_context)(CUcontext *context, CUdevice device);
};

weft_status weft__driver_load(struct weft__driver *driver);

#endif
