#include <pthread.h>
#include <stdlib.h>
#include <weft/cuda_status.h>
#include <weft/internal/atomic.h>
#include <weft/kernel.h>

#include "cuda/base/errors.h"
#include "cuda/kernel/launch.h"

// A library belongs to no context, so each image is loaded once for the whole process.
struct library {
  const void *image;
  cudaLibrary_t loaded;
  struct library *older;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct library *libraries;

static weft_status find_library(const void *image, cudaLibrary_t *loaded) {
  struct library *library = libraries;
  while (library && library->image != image) library = library->older;
  if (!library) {
    library = malloc(sizeof *library);
    if (!library) return weft__no_host_memory("a library of kernels");
    *library = (struct library){.image = image, .older = libraries};
    weft_status status =
        weft_cuda(cudaLibraryLoadData(&library->loaded, image, NULL, NULL, 0, NULL, NULL, 0));
    if (status) {
      free(library);
      return status;
    }
    libraries = library;
  }
  *loaded = library->loaded;
  return WEFT_OK;
}

static weft_status name_kernel(const weft_kernel *kernel, weft_status status) {
  if (!status) return WEFT_OK;
  return weft_fail(status->code, status->native, "kernel %s: %s", kernel->name, status->message);
}

weft_status weft_kernel_load(weft_kernel *kernel, cudaKernel_t *loaded) {
  *loaded = WEFT__LOAD(&kernel->weft__loaded, ACQUIRE);  // pairs with the store below
  if (*loaded) return WEFT_OK;
  if (!kernel->image || !kernel->name)
    return weft_fail(WEFT_INVALID, 0, "a kernel needs an image and a name");
  cudaLibrary_t library = NULL;
  pthread_mutex_lock(&lock);
  weft_status status = find_library(kernel->image, &library);
  pthread_mutex_unlock(&lock);
  if (!status) status = weft_cuda(cudaLibraryGetKernel(loaded, library, kernel->name));
  if (!status) WEFT__STORE(&kernel->weft__loaded, *loaded, RELEASE);
  return name_kernel(kernel, status);
}

weft_status weft_kernel_launch(const weft_stream *stream, weft_kernel *kernel, weft_launch launch,
                               void **args) {
  WEFT_TRY(weft_stream_check(stream));
  cudaKernel_t loaded = NULL;
  WEFT_TRY(weft_kernel_load(kernel, &loaded));
  return name_kernel(kernel, weft_cuda(cudaLaunchKernel(loaded, weft__fill_shape(launch.grid),
                                                        weft__fill_shape(launch.block), args,
                                                        launch.shared_bytes, stream->cuda)));
}
