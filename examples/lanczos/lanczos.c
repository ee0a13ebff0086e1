#include "examples/lanczos/lanczos.h"

#include <math.h>

#include "examples/lanczos/kernels.h"
#include "examples/lanczos/spins.h"

enum { MAX_ITERATIONS = 300, THREADS = 256 };

static weft_kernel orthogonalize = {.image = lanczos_kernels, .name = "orthogonalize"};

// In pinned memory, which the host and the device both reach.
typedef struct coefficients {
  double alpha[MAX_ITERATIONS];
  double beta[MAX_ITERATIONS + 1];  // beta[i] is the norm of vector i before it is scaled
  double scale;
} coefficients;

typedef struct vectors {
  double j[STATE_SIZE];
  double recent[3][STATE_SIZE];  // vector i is recent[i % 3]
} vectors;

// By bisection: the tridiagonal matrix minus x has a negative pivot iff it has an eigenvalue below
// x.
static double lowest_eigenvalue(const coefficients *t, int size) {
  double low = -4 * SPIN_STATES;
  double high = -low;
  for (int step = 0; step < 60; step++) {
    const double x = (low + high) / 2;
    double pivot = t->alpha[0] - x;
    for (int i = 1; i < size && pivot > 0; i++)
      pivot = t->alpha[i] - x - t->beta[i] * t->beta[i] / pivot;
    *(pivot > 0 ? &low : &high) = x;
  }
  return low;
}

static weft_status step(weft_task *task, const weft_blas_lease *lease, weft_gemm_plan *plan,
                        vectors *v, coefficients *t, int i) {
  double *current = v->recent[i % 3];
  double *next = v->recent[(i + 1) % 3];
  double *previous = v->recent[(i + 2) % 3];
  double *alpha = &t->alpha[i];
  int size = STATE_SIZE;
  t->scale = 1 / t->beta[i];
  WEFT_TRY(weft_cublas(cublasDscal(lease->handle, size, &t->scale, current, 1)));
  WEFT_TRY(weft_gemm_plan_run(task, plan, lease, (const void *[]){v->j, current, next}));
  WEFT_TRY(weft_cublas(cublasDdot(lease->handle, size, current, 1, next, 1, alpha)));
  WEFT_TRY(weft_kernel_launch(
      &lease->stream, &orthogonalize,
      (weft_launch){.grid = {(STATE_SIZE + THREADS - 1) / THREADS, 1, 1}, .block = {THREADS, 1, 1}},
      (void *[]){&next, &current, &previous, &alpha, &t->beta[i], &size}));
  WEFT_TRY(weft_cublas(cublasDnrm2(lease->handle, size, next, 1, &t->beta[i + 1])));
  return weft_stream_sync(task, &lease->stream);
}

static weft_status iterate(weft_task *task, const weft_blas_lease *lease, weft_gemm_plan *plan,
                           vectors *v, coefficients *t, lanczos_result *result) {
  // In host pointer mode, each dot product and norm would block the worker.
  WEFT_TRY(weft_cublas(cublasSetPointerMode(lease->handle, CUBLAS_POINTER_MODE_DEVICE)));
  *result = (lanczos_result){.energy = INFINITY, .exact = spins_ground_energy()};
  while (result->iterations < MAX_ITERATIONS) {
    WEFT_TRY(step(task, lease, plan, v, t, result->iterations++));
    const double before = result->energy;
    result->energy = lowest_eigenvalue(t, result->iterations);
    if (before - result->energy < 1e-12) return WEFT_OK;
  }
  return weft_fail(WEFT_FAILED, 0, "no convergence in %d iterations", MAX_ITERATIONS);
}

typedef struct pinned {
  vectors start;
  coefficients t;
} pinned;

static weft_status solve(weft_task *task, const weft_blas_lease *lease, vectors *v, pinned *host,
                         lanczos_result *result) {
  *host = (pinned){0};
  spins_fill(host->start.j);
  for (int i = 0; i < STATE_SIZE; i++) host->start.recent[0][i] = i % 3 ? 1 : -1;
  host->t.beta[0] = sqrt(STATE_SIZE);
  WEFT_TRY(weft_memory_copy(&lease->stream, v, &host->start, sizeof *v));

  weft_gemm_plan *plan = NULL;
  WEFT_TRY(spins_plan(task, v->j, v->recent[0], v->recent[1], &plan));
  weft_status status = iterate(task, lease, plan, v, &host->t, result);
  weft_gemm_plan_destroy(task, plan);
  return status;
}

weft_status lanczos(weft_task *task, void *result) {
  weft_blas_lease lease;
  WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
  void *device = NULL;
  void *host = NULL;
  weft_status status = weft_memory_alloc(task, NULL, WEFT_MEMORY_DEVICE, sizeof(vectors), &device);
  if (!status) status = weft_memory_alloc(task, NULL, WEFT_MEMORY_PINNED, sizeof(pinned), &host);
  if (!status) status = solve(task, &lease, device, host, result);
  weft_memory_free(&lease.stream, device);
  weft_memory_free(&lease.stream, host);
  return status;  // the task's end releases the lease
}
