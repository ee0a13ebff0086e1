// Names for the errors that the simulator returns, the sticky ones, and other common ones.
#include <cuda_runtime_api.h>

#define NAME(error) [error] = #error

static const char *const names[cudaErrorUnknown + 1] = {
    NAME(cudaSuccess),
    NAME(cudaErrorInvalidValue),
    NAME(cudaErrorMemoryAllocation),
    NAME(cudaErrorInitializationError),
    NAME(cudaErrorCudartUnloading),
    NAME(cudaErrorInvalidConfiguration),
    NAME(cudaErrorInvalidPitchValue),
    NAME(cudaErrorInvalidMemcpyDirection),
    NAME(cudaErrorInsufficientDriver),
    NAME(cudaErrorDevicesUnavailable),
    NAME(cudaErrorInvalidDeviceFunction),
    NAME(cudaErrorNoDevice),
    NAME(cudaErrorInvalidDevice),
    NAME(cudaErrorInvalidKernelImage),
    NAME(cudaErrorDeviceUninitialized),
    NAME(cudaErrorNoKernelImageForDevice),
    NAME(cudaErrorECCUncorrectable),
    NAME(cudaErrorPeerAccessUnsupported),
    NAME(cudaErrorNvlinkUncorrectable),
    NAME(cudaErrorContained),
    NAME(cudaErrorInvalidResourceHandle),
    NAME(cudaErrorIllegalState),
    NAME(cudaErrorSymbolNotFound),
    NAME(cudaErrorNotReady),
    NAME(cudaErrorIllegalAddress),
    NAME(cudaErrorLaunchOutOfResources),
    NAME(cudaErrorLaunchTimeout),
    NAME(cudaErrorPeerAccessAlreadyEnabled),
    NAME(cudaErrorPeerAccessNotEnabled),
    NAME(cudaErrorContextIsDestroyed),
    NAME(cudaErrorAssert),
    NAME(cudaErrorTooManyPeers),
    NAME(cudaErrorHostMemoryAlreadyRegistered),
    NAME(cudaErrorHostMemoryNotRegistered),
    NAME(cudaErrorHardwareStackError),
    NAME(cudaErrorIllegalInstruction),
    NAME(cudaErrorMisalignedAddress),
    NAME(cudaErrorInvalidAddressSpace),
    NAME(cudaErrorInvalidPc),
    NAME(cudaErrorLaunchFailure),
    NAME(cudaErrorTensorMemoryLeak),
    NAME(cudaErrorNotPermitted),
    NAME(cudaErrorNotSupported),
    NAME(cudaErrorSystemNotReady),
    NAME(cudaErrorCompatNotSupportedOnDevice),
    NAME(cudaErrorMpsClientTerminated),
    NAME(cudaErrorStreamCaptureUnsupported),
    NAME(cudaErrorStreamCaptureInvalidated),
    NAME(cudaErrorStreamCaptureMerge),
    NAME(cudaErrorStreamCaptureUnmatched),
    NAME(cudaErrorStreamCaptureUnjoined),
    NAME(cudaErrorStreamCaptureIsolation),
    NAME(cudaErrorStreamCaptureImplicit),
    NAME(cudaErrorCapturedEvent),
    NAME(cudaErrorStreamCaptureWrongThread),
    NAME(cudaErrorExternalDevice),
    NAME(cudaErrorUnknown),
};

const char *cudaGetErrorName(cudaError_t error) {
  return (unsigned)error <= cudaErrorUnknown && names[error] ? names[error]
                                                             : "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
  return cudaGetErrorName(error);
}
