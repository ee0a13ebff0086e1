// Each part of the workload is a task on rank 0 and one on the rank that computes it. A task parks
// while its part travels, so a device multiplies one part while the others arrive or leave.
#include "examples/mpi/distribute.h"

#include <stdlib.h>

#include "examples/dmrg/run.h"
#include "examples/dmrg/split.h"

// One arriving, one being multiplied, one leaving, and one to even out their sizes.
enum { PARTS_PER_RANK = 4 };

struct job {
  const dmrg_method *method;
  double *whole;
  dmrg_part *parts;
  int rank, ranks;
};

struct errand {
  const struct job *job;
  int index;  // of the part, and the tag of its messages
};

static weft_status multiply(weft_task *task, const struct job *job, const dmrg_part *part,
                            double *data) {
  return dmrg_run(weft_task_runtime(task), &part->workload, job->method, 1, data, NULL);
}

static weft_status lead(weft_task *task, const struct job *job, const dmrg_part *part,
                        const weft_mpi_message *message) {
  dmrg_part_gather(part, job->whole, message->data);
  if (message->peer == 0) {
    WEFT_TRY(multiply(task, job, part, message->data));
  } else {
    WEFT_TRY(weft_mpi_send(task, message));
    WEFT_TRY(weft_mpi_receive(task, message, WEFT_FOREVER, MPI_STATUS_IGNORE));
  }
  dmrg_part_scatter(part, message->data, job->whole);
  return WEFT_OK;
}

static weft_status follow(weft_task *task, const struct job *job, const dmrg_part *part,
                          const weft_mpi_message *message) {
  WEFT_TRY(weft_mpi_receive(task, message, WEFT_FOREVER, MPI_STATUS_IGNORE));
  WEFT_TRY(multiply(task, job, part, message->data));
  return weft_mpi_send(task, message);
}

static weft_status run_part(weft_task *task, void *arg) {
  const struct errand *errand = arg;
  const struct job *job = errand->job;
  const dmrg_part *part = &job->parts[errand->index];
  _Static_assert(DMRG_MAX_GIB < 16, "a part's doubles must fit MPI's int");
  const weft_mpi_message message = {
      .data = calloc(part->workload.doubles, sizeof(double)),
      .count = (int)part->workload.doubles,
      .type = MPI_DOUBLE,
      .peer = job->rank == 0 ? errand->index % job->ranks : 0,
      .tag = errand->index,
      .comm = MPI_COMM_WORLD,
  };
  if (!message.data) return weft_fail(WEFT_NO_MEMORY, 0, "no memory for a part's blocks");
  const weft_status status = (job->rank == 0 ? lead : follow)(task, job, part, &message);
  free(message.data);
  return status;
}

static weft_status spawn_parts(weft_task *task, void *arg) {
  const struct job *job = arg;
  const weft_options options = {.name = "part", .copy = sizeof(struct errand)};
  for (int index = 0; index < PARTS_PER_RANK * job->ranks; index++) {
    const bool involved = job->rank == 0 || job->rank == index % job->ranks;
    if (involved && job->parts[index].workload.doubles > 0)
      WEFT_TRY(weft_spawn(task, run_part, &(struct errand){job, index}, &options));
  }
  return WEFT_OK;
}

weft_status dmrg_distribute(weft_runtime *runtime, const dmrg_workload *workload,
                            const dmrg_method *method, double *data) {
  struct job job = {.method = method};
  job.whole = data;
  MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
  const size_t count = PARTS_PER_RANK * (size_t)job.ranks;
  job.parts = calloc(count, sizeof *job.parts);
  if (!job.parts || !dmrg_split(workload, count, job.parts)) {
    free(job.parts);
    return weft_fail(WEFT_NO_MEMORY, 0, "no memory to divide the workload");
  }
  const weft_status status = weft_mpi_run(runtime, spawn_parts, &job);
  for (size_t i = 0; i < count; i++) dmrg_part_free(&job.parts[i]);
  free(job.parts);
  return status;
}
