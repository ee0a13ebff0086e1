// cuSOLVER's gesvd. Its gesvdj leaves the factors far less orthogonal, and its gesvdp perturbs
// small singular values. gesvd takes no wide matrix, so one of those is decomposed as its
// transpose.
#include <math.h>
#include <weft/solver.h>

#include "blas/solver/matrix.h"

// A matrix whose largest element has an exponent past this is scaled back to it, exactly, so that
// squares neither overflow nor vanish.
enum { SAFE_EXPONENT = 100 };

enum { BLOCK_THREADS = 256, MOST_BLOCKS = 1024, ALIGNED_WORDS = 256 / sizeof(double) };

// In device memory.
struct scratch {
  double *workspace;  // cuSOLVER's, and the start of the allocation
  double *tall;       // a wide matrix's transpose
  double *right;      // the tall matrix's right factor, transposed
  double *unconverged;
  double *largest;
  int *verdict;
};

struct job {
  const weft_solver_lease *lease;
  const weft_svd *svd;
  int rows;  // of the tall matrix
  int columns;
  int workspace_words;
  struct scratch scratch;
  int verdict;
};

static size_t element_count(const struct job *job) {
  return (size_t)job->rows * (size_t)job->columns;
}

static bool is_wide(const struct job *job) {
  return job->svd->rows < job->svd->columns;
}

static size_t aligned(size_t words) {
  return (words + ALIGNED_WORDS - 1) / ALIGNED_WORDS * ALIGNED_WORDS;
}

static weft_status allocate(struct job *job) {
  WEFT_TRY(weft_cusolver(cusolverDnDgesvd_bufferSize(job->lease->handle, job->rows, job->columns,
                                                     &job->workspace_words)));
  const size_t columns = (size_t)job->columns;
  const size_t tall = aligned((size_t)job->workspace_words);
  const size_t right = tall + aligned(is_wide(job) ? element_count(job) : 0);
  const size_t unconverged = right + aligned(columns * columns);
  const size_t largest = unconverged + columns;
  void *memory = NULL;
  WEFT_TRY(weft_memory_alloc(NULL, &job->lease->stream, WEFT_MEMORY_DEVICE,
                             (largest + 2) * sizeof(double), &memory));
  double *at = memory;
  job->scratch = (struct scratch){
      at, at + tall, at + right, at + unconverged, at + largest, (int *)(at + largest + 1)};
  return WEFT_OK;
}

static weft_status launch(const struct job *job, weft_kernel *kernel, size_t elements,
                          void **args) {
  const size_t blocks = (elements + BLOCK_THREADS - 1) / BLOCK_THREADS;
  const weft_launch shape = {.grid.x = blocks < MOST_BLOCKS ? (unsigned)blocks : MOST_BLOCKS,
                             .block.x = BLOCK_THREADS};
  return weft_kernel_launch(&job->lease->stream, kernel, shape, args);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes it
static weft_status transpose(const struct job *job, const double *from, size_t rows, size_t columns,
                             int exponent, double *to) {
  static weft_kernel kernel = {.image = weft__matrix_fatbin, .name = "weft_matrix_transpose"};
  return launch(job, &kernel, rows * columns,
                (void *[]){(void *)&from, &rows, &columns, &exponent, (void *)&to});
}

static weft_status scale(const struct job *job, double *values, size_t count, int exponent) {
  return exponent == 0 ? WEFT_OK : transpose(job, values, count, 1, exponent, values);
}

static weft_status choose_scale(struct job *job, int *exponent) {
  static weft_kernel kernel = {.image = weft__matrix_fatbin, .name = "weft_matrix_largest"};
  const weft_stream *stream = &job->lease->stream;
  size_t count = element_count(job);
  double largest = 0;
  WEFT_TRY(weft_cuda(cudaMemsetAsync(job->scratch.largest, 0, sizeof largest, stream->cuda)));
  WEFT_TRY(launch(job, &kernel, count,
                  (void *[]){(void *)&job->svd->a, &count, (void *)&job->scratch.largest}));
  WEFT_TRY(weft_memory_copy(stream, &largest, job->scratch.largest, sizeof largest));
  WEFT_TRY(weft_cuda(cudaStreamSynchronize(stream->cuda)));
  if (!isfinite(largest))
    return weft_fail(WEFT_INVALID, 0, "an SVD's matrix holds NaN or infinity");
  const int found = largest == 0 ? 0 : ilogb(largest);
  *exponent = 0;
  if (found > SAFE_EXPONENT) *exponent = SAFE_EXPONENT - found;
  if (found < -SAFE_EXPONENT) *exponent = -SAFE_EXPONENT - found;
  return WEFT_OK;
}

static weft_status decompose(void *arg) {
  struct job *job = arg;
  const weft_svd *p = job->svd;
  const struct scratch *scratch = &job->scratch;
  const bool wide = is_wide(job);
  const size_t rank = (size_t)job->columns;
  int exponent = 0;
  WEFT_TRY(allocate(job));
  WEFT_TRY(choose_scale(job, &exponent));
  WEFT_TRY(wide ? transpose(job, p->a, rank, (size_t)job->rows, exponent, scratch->tall)
                : scale(job, p->a, element_count(job), exponent));
  WEFT_TRY(weft_cusolver(cusolverDnDgesvd(
      job->lease->handle, 'S', 'S', job->rows, job->columns, wide ? scratch->tall : p->a, job->rows,
      p->s, wide ? p->v : p->u, job->rows, scratch->right, job->columns, scratch->workspace,
      job->workspace_words, scratch->unconverged, scratch->verdict)));
  WEFT_TRY(transpose(job, scratch->right, rank, rank, 0, wide ? p->u : p->v));
  WEFT_TRY(scale(job, p->s, rank, -exponent));
  return weft_memory_copy(&job->lease->stream, &job->verdict, scratch->verdict,
                          sizeof job->verdict);
}

weft_status weft_solver_svd(weft_task *task, const weft_solver_lease *lease, const weft_svd *svd) {
  if (!lease || !svd) return weft_fail(WEFT_INVALID, 0, "an SVD needs a lease and a matrix");
  WEFT_TRY(weft_stream_check(&lease->stream));
  if (svd->rows < 0 || svd->columns < 0)
    return weft_fail(WEFT_INVALID, 0, "no matrix is %d by %d", svd->rows, svd->columns);
  if (svd->rows == 0 || svd->columns == 0) return WEFT_OK;
  if (!svd->a || !svd->s || !svd->u || !svd->v)
    return weft_fail(WEFT_INVALID, 0, "an SVD needs all of a, s, u and v");
  struct job job = {.lease = lease, .svd = svd};
  job.rows = is_wide(&job) ? svd->columns : svd->rows;
  job.columns = is_wide(&job) ? svd->rows : svd->columns;
  // cuSOLVER blocks its thread while it iterates, so that thread is not a worker.
  weft_status status = task ? weft_blocking_call(task, decompose, &job) : decompose(&job);
  weft_status freed = weft_memory_free(&lease->stream, job.scratch.workspace);
  weft_status ended = weft_stream_sync(task, &lease->stream);
  WEFT_TRY(status);
  WEFT_TRY(freed);
  WEFT_TRY(ended);
  return job.verdict ? weft_fail(WEFT_LIBRARY, job.verdict, "the SVD did not converge") : WEFT_OK;
}
