#include <weft/solver.h>

enum { THIN = 1 };

struct job {
  const weft_solver_lease *lease;
  const weft_svd *svd;
  gesvdjInfo_t settings;
  double *workspace;  // and after it, cuSOLVER's verdict
  int verdict;
};

static weft_status enqueue(struct job *job) {
  const weft_svd *p = job->svd;
  const weft_stream *stream = &job->lease->stream;
  int words = 0;
  WEFT_TRY(weft_cusolver(cusolverDnDgesvdj_bufferSize(
      job->lease->handle, CUSOLVER_EIG_MODE_VECTOR, THIN, p->rows, p->columns, p->a, p->rows, p->s,
      p->u, p->rows, p->v, p->columns, &words, job->settings)));
  WEFT_TRY(weft_memory_alloc(NULL, stream, WEFT_MEMORY_DEVICE, ((size_t)words + 1) * sizeof(double),
                             (void **)&job->workspace));
  int *verdict = (int *)(job->workspace + words);
  WEFT_TRY(weft_cusolver(cusolverDnDgesvdj(
      job->lease->handle, CUSOLVER_EIG_MODE_VECTOR, THIN, p->rows, p->columns, p->a, p->rows, p->s,
      p->u, p->rows, p->v, p->columns, job->workspace, words, verdict, job->settings)));
  return weft_memory_copy(stream, &job->verdict, verdict, sizeof *verdict);
}

static weft_status decompose(void *arg) {
  struct job *job = arg;
  WEFT_TRY(weft_cusolver(cusolverDnCreateGesvdjInfo(&job->settings)));
  return enqueue(job);
}

weft_status weft_solver_svd(weft_task *task, const weft_solver_lease *lease, const weft_svd *svd) {
  WEFT_TRY(weft_stream_check(&lease->stream));
  if (svd->rows < 0 || svd->columns < 0)
    return weft_fail(WEFT_INVALID, 0, "no matrix is %d by %d", svd->rows, svd->columns);
  if (svd->rows == 0 || svd->columns == 0) return WEFT_OK;
  if (!svd->a || !svd->s || !svd->u || !svd->v)
    return weft_fail(WEFT_INVALID, 0, "an SVD needs all of a, s, u and v");
  struct job job = {.lease = lease, .svd = svd};
  // cuSOLVER blocks its thread between sweeps, so that thread is not a worker.
  weft_status status = task ? weft_blocking_call(task, decompose, &job) : decompose(&job);
  weft_status freed = weft_memory_free(&lease->stream, job.workspace);
  weft_status ended = weft_stream_sync(task, &lease->stream);
  if (job.settings) cusolverDnDestroyGesvdjInfo(job.settings);
  WEFT_TRY(status);
  WEFT_TRY(freed);
  WEFT_TRY(ended);
  return job.verdict ? weft_fail(WEFT_LIBRARY, job.verdict, "the SVD did not converge") : WEFT_OK;
}
