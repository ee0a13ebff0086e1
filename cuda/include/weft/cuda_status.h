// CUDA's errors as statuses.
//
// An error that a task leaves in cudaGetLastError, as a bad <<<launch>>> does, is that task's: its
// next weft_stream_sync, weft_stream_release or weft_stream_finish returns it, or else the task
// ends with it. To handle an error and go on, pass it through weft_cuda or clear it.
#ifndef WEFT_CUDA_STATUS_H_
#define WEFT_CUDA_STATUS_H_

#include <cuda_runtime_api.h>
#include <weft/status.h>

WEFT__BEGIN

// Makes a cudart call and gives its status: WEFT_TRY(weft_cuda(cudaMemsetAsync(...))). Any thread.
#define weft_cuda(call) weft_cuda_status(call, #call)

// An error names `call`, up to its first parenthesis, and the current device, and has the CUDA code
// as `native`. It is WEFT_UNAVAILABLE for a missing or unusable driver or device, WEFT_CANCELLED
// once CUDA has shut down at exit, WEFT_NO_MEMORY or WEFT_DEVICE. Clears cudaGetLastError if it
// fails. Any thread.
WEFT_MUST_CHECK weft_status weft_cuda_status(cudaError_t error, const char *call);

// For a library that runs on CUDA, whose `call` failed with `code`, named `text`. Gives the current
// device's fault if it has one, since that is then the cause, and WEFT_LIBRARY if not. Any thread.
WEFT_MUST_CHECK weft_status weft_cuda_library_error(int code, const char *text, const char *call);

WEFT__END

#endif
