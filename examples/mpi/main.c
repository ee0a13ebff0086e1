// The main job with a rank for each device: mpirun -n RANKS dmrg FILE...
#include <stdlib.h>
#include <weft/cuda.h>

#include "examples/dmrg/reference.h"
#include "examples/mpi/distribute.h"

enum { SEED = 1 };

static int rank, ranks;

// The ranks of one machine take its devices in turn.
static weft_status enrol_device(weft_runtime *runtime) {
  MPI_Comm machine;
  int local_rank = 0, devices = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_free(&machine);
  WEFT_TRY(weft_cuda(cudaGetDeviceCount(&devices)));
  const int ordinal = local_rank % devices;
  struct cudaDeviceProp properties;
  WEFT_TRY(weft_cuda(cudaGetDeviceProperties(&properties, ordinal)));
  printf("rank %d of %d: device %d, %s\n", rank, ranks, ordinal, properties.name);
  return weft_cuda_enrol(runtime, &(weft_cuda_options){.devices = &ordinal, .device_count = 1});
}

static weft_status run_and_check(weft_runtime *runtime, const dmrg_workload *workload,
                                 const dmrg_method *method, const double *expected, double *data) {
  if (rank != 0) return dmrg_distribute(runtime, workload, method, NULL);
  dmrg_workload_fill(workload, SEED, data);
  const double start = MPI_Wtime();
  WEFT_TRY(dmrg_distribute(runtime, workload, method, data));
  const double seconds = MPI_Wtime() - start, error = dmrg_distance(workload, data, expected);
  printf("  %s  error %.1e  %.1f ms with messages and copies\n", method->name, error,
         1e3 * seconds);
  if (error <= DMRG_TOLERANCE) return WEFT_OK;
  return weft_fail(WEFT_FAILED, 0, "the result of the %s differs from OpenBLAS's", method->name);
}

static weft_status run_workload(weft_runtime *runtime, const dmrg_workload *workload) {
  double *expected = NULL, *data = NULL;
  weft_status status = WEFT_OK;
  if (rank == 0) {
    expected = calloc(2 * workload->doubles, sizeof *expected);
    if (!expected) return weft_fail(WEFT_NO_MEMORY, 0, "no memory for the blocks");
    data = expected + workload->doubles;
    dmrg_workload_fill(workload, SEED, expected);
    if (!dmrg_reference(workload, expected))
      status = weft_fail(WEFT_INVALID, 0, "the results overflow double precision");
  }
  if (!status) status = run_and_check(runtime, workload, &dmrg_tasks, expected, data);
  if (!status) status = run_and_check(runtime, workload, &dmrg_plans, expected, data);
  free(expected);
  return status;
}

static weft_status run_file(weft_runtime *runtime, const char *path) {
  dmrg_workload workload;
  dmrg_error error;
  if (!dmrg_workload_read(path, &workload, &error))
    return weft_fail(WEFT_INVALID, 0, "%s", error.message);
  if (rank == 0) printf("%s: %zu products\n", path, workload.product_count);
  const weft_status status = run_workload(runtime, &workload);
  dmrg_workload_free(&workload);
  return status;
}

int main(int argc, char **argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  weft_runtime *runtime = NULL;
  weft_status status = argc > 1 ? weft_runtime_create(NULL, &runtime)
                                : weft_fail(WEFT_INVALID, 0, "name one or more workload files");
  if (!status) status = weft_mpi_enrol(runtime);
  if (!status) status = enrol_device(runtime);
  for (int i = 1; i < argc && !status; i++) status = run_file(runtime, argv[i]);
  if (status) {
    fflush(stdout);
    fprintf(stderr, "rank %d: %s\n", rank, status->message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  weft_runtime_destroy(runtime);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
