#include "examples/dmrg/run.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <weft/cuda.h>

#include "examples/dmrg/split.h"

// One device's part of the job.
struct share {
  const dmrg_part *part;
  const dmrg_method *method;
  double *whole;
  size_t bytes;
  void *staged;  // pinned
  void *resident;
  void *state;  // the method's
};

struct phase {
  struct share *shares;
  weft_fn fn;
};

static weft_status copy(weft_task *task, void *to, const void *from, size_t bytes) {
  weft_stream stream;
  WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_INHERIT, WEFT_FOREVER, &stream));
  WEFT_TRY(weft_memory_copy(&stream, to, from, bytes));
  return weft_stream_finish(task, &stream);
}

static weft_status allocate(weft_task *task, void *arg) {
  struct share *share = arg;
  WEFT_TRY(weft_memory_alloc(task, NULL, WEFT_MEMORY_DEVICE, share->bytes, &share->resident));
  WEFT_TRY(weft_memory_alloc(task, NULL, WEFT_MEMORY_PINNED, share->bytes, &share->staged));
  dmrg_part_gather(share->part, share->whole, share->staged);
  return WEFT_OK;
}

static weft_status upload(weft_task *task, void *arg) {
  const struct share *share = arg;
  return copy(task, share->resident, share->staged, share->bytes);
}

static weft_status prepare(weft_task *task, void *arg) {
  struct share *share = arg;
  return share->method->prepare(task, &share->part->workload, share->resident, &share->state);
}

static weft_status compute(weft_task *task, void *arg) {
  const struct share *share = arg;
  return share->method->run(task, share->state);
}

static weft_status release(weft_task *task, void *arg) {
  struct share *share = arg;
  void *state = share->state;
  share->state = NULL;
  return state ? share->method->release(task, state) : WEFT_OK;
}

static weft_status download(weft_task *task, void *arg) {
  const struct share *share = arg;
  WEFT_TRY(copy(task, share->staged, share->resident, share->bytes));
  dmrg_part_scatter(share->part, share->staged, share->whole);
  return WEFT_OK;
}

static weft_status clean_up(weft_task *task, void *arg) {
  const struct share *share = arg;
  const weft_status released = release(task, arg);
  const weft_status staged = weft_memory_free(NULL, share->staged);
  const weft_status resident = weft_memory_free(NULL, share->resident);
  WEFT_TRY(released);
  WEFT_TRY(staged);
  return resident;
}

static weft_status spawn_shares(weft_task *task, void *arg) {
  const struct phase *phase = arg;
  const weft_runtime *runtime = weft_task_runtime(task);
  for (int i = 0; i < weft_device_count(runtime); i++) {
    const weft_options options = {.group = weft_device_group(weft_device_at(runtime, i))};
    if (phase->shares[i].bytes) WEFT_TRY(weft_spawn(task, phase->fn, &phase->shares[i], &options));
  }
  return WEFT_OK;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// Calls `fn` for every share, on its device. Lowers `*seconds`, if given, to the time that took.
static weft_status everywhere(weft_task *task, struct share *shares, weft_fn fn, double *seconds) {
  // One device's failure must not keep another from cleaning up.
  const weft_scope_options options = {.keep_going = true, .shielded = fn == clean_up};
  const double start = now();
  WEFT_TRY(weft_scope_run(task, spawn_shares, &(struct phase){shares, fn}, &options));
  if (seconds) *seconds = fmin(*seconds, now() - start);
  return WEFT_OK;
}

struct job {
  struct share *shares;
  int rounds;
  dmrg_times times;
};

static weft_status run_rounds(weft_task *task, struct job *job) {
  WEFT_TRY(everywhere(task, job->shares, allocate, NULL));
  for (int round = 0; round < job->rounds; round++) {
    WEFT_TRY(everywhere(task, job->shares, upload, NULL));
    WEFT_TRY(everywhere(task, job->shares, prepare, &job->times.prepare));
    WEFT_TRY(everywhere(task, job->shares, compute, &job->times.run));
    WEFT_TRY(everywhere(task, job->shares, release, NULL));
  }
  return everywhere(task, job->shares, download, NULL);
}

static weft_status run_job(weft_task *task, void *arg) {
  struct job *job = arg;
  const weft_status status = run_rounds(task, job);
  const weft_status cleaned = everywhere(task, job->shares, clean_up, NULL);
  return status ? status : cleaned;
}

weft_status dmrg_run(weft_runtime *runtime, const dmrg_workload *workload,
                     const dmrg_method *method, int rounds, double *data, dmrg_times *times) {
  const size_t count = (size_t)weft_device_count(runtime);
  if (count == 0) return weft_fail(WEFT_INVALID, 0, "dmrg_run: the runtime has no device");
  if (rounds < 1) return weft_fail(WEFT_INVALID, 0, "dmrg_run: there must be a round or more");
  dmrg_part *parts = calloc(count, sizeof *parts);
  struct job job = {calloc(count, sizeof *job.shares), rounds, {INFINITY, INFINITY}};
  weft_status status = WEFT_OK;
  if (parts && job.shares && dmrg_split(workload, count, parts)) {
    for (size_t i = 0; i < count; i++)
      job.shares[i] = (struct share){.part = &parts[i],
                                     .method = method,
                                     .whole = data,
                                     .bytes = parts[i].workload.doubles * sizeof *data};
    status = weft_run(runtime, run_job, &job, &(weft_options){.name = method->name});
    for (size_t i = 0; i < count; i++) dmrg_part_free(&parts[i]);
  } else {
    status = weft_fail(WEFT_NO_MEMORY, 0, "no memory to divide the workload");
  }
  free(parts);
  free(job.shares);
  if (times) *times = job.times;
  return status;
}
