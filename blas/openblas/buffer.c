#include "blas/openblas/buffer.h"

#include <cblas.h>
#include <pthread.h>
#include <sys/mman.h>

// A little over OpenBLAS's buffer on x86-64, which it has no call to ask for.
enum { BUFFER_BYTES = 129 << 20 };

static bool has_buffer;
static pthread_mutex_t in_use = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) {
  pthread_mutex_lock(&in_use);
}

void weft__openblas_unlock(void) {
  pthread_mutex_unlock(&in_use);
}

__attribute__((constructor)) static void claim_buffer(void) {
  void *room = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return;
  munmap(room, BUFFER_BYTES);
  // Unlike GEMM, this takes the buffer at any size.
  cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, 1, 1, 1, &(double){1}, 1, 0, &(double){0},
              1);
  has_buffer = pthread_atfork(lock, weft__openblas_unlock, weft__openblas_unlock) == 0;
}

bool weft__openblas_has_buffer(void) {
  return has_buffer;
}

bool weft__openblas_lock(void) {
  if (has_buffer) lock();
  return has_buffer;
}
