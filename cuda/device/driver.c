
#include "cuda/device/driver.h"

#include <weft/cuda_status.h>

// The version whose signatures struct weft__driver has.
enum { DRIVER_API = 12000 };

static weft_status find(const char *name, void **function) {
  WEFT_TRY(weft_cuda(
      cudaGetDriverEntryPointByVersion(name, function, DRIVER_API, cudaEnableDefault, NULL)));
  return *function ? WEFT_OK : weft_fail(WEFT_UNAVAILABLE, 0, "the CUDA driver lacks %s", name);
}

weft_status weft__driver_load(struct weft__driver *driver) {
  WEFT_TRY(find("cuCtxGetCurrent", (void **)&driver->get_context));
  WEFT_TRY(find("cuCtxSetCurrent", (void **)&driver->set_context));
  WEFT_TRY(find("cuThreadExchangeStreamCaptureMode", (void **)&driver->swap_capture_mode));
  return find("cuDevicePrimaryCtxRetain", (void **)&driver->retain_primary_context);
}
