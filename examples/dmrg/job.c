#include "examples/dmrg/job.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/blas_lease.h>

#include "blas/openblas/buffer.h"
#include "examples/dmrg/reference.h"
#include "examples/dmrg/run.h"

enum {
  SEED = 1,
  GPU_ROUNDS = 3,  // the first loads kernels and creates handles
};

static const char usage[] =
    "Usage: dmrg [FILE...]\n"
    "Runs each workload on every device, as cuBLAS tasks and as GEMM plans, and checks the "
    "results\n"
    "against OpenBLAS. The default file is hubbard_ladder_1024.txt, in $WEFT_WORKLOADS or else in\n"
    "examples/dmrg/workloads.\n";

struct machine {
  weft_runtime *runtime;
  bool simulated;
};

static bool complain(const char *subject, const char *problem) {
  fflush(stdout);
  fprintf(stderr, "%s: %s\n", subject, problem);
  return false;
}

static bool complain_of(const char *subject, weft_status status) {
  const bool no_memory =
      status->code == WEFT_NO_MEMORY ||
      (status->code == WEFT_DEVICE && status->native == cudaErrorMemoryAllocation) ||
      (status->code == WEFT_LIBRARY && status->native == CUBLAS_STATUS_ALLOC_FAILED);
  char problem[640];
  snprintf(problem, sizeof problem, "%s%s", no_memory ? "out of memory: " : "", status->message);
  return complain(subject, problem);
}

static weft_status open_machine(struct machine *machine) {
  WEFT_TRY(weft_runtime_create(NULL, &machine->runtime));
  WEFT_TRY(weft_cuda_enrol(machine->runtime, NULL));
  struct cudaDeviceProp properties;
  const int ordinal = weft_device_ordinal(weft_device_default(machine->runtime));
  WEFT_TRY(weft_cuda(cudaGetDeviceProperties(&properties, ordinal)));
  machine->simulated = strcmp(properties.name, "Simulated device") == 0;
  const int count = weft_device_count(machine->runtime);
  if (machine->simulated)
    printf("No GPU: running on %d simulated device%s. Times are the CPU's, not a GPU's.\n", count,
           count == 1 ? "" : "s");
  else
    printf("Running on %d x %s. Times are the best of %d rounds.\n", count, properties.name,
           GPU_ROUNDS);
  return WEFT_OK;
}

static bool run_method(const struct machine *machine, const char *path,
                       const dmrg_workload *workload, const dmrg_method *method,
                       const double *expected, double *data) {
  dmrg_times times;
  dmrg_workload_fill(workload, SEED, data);
  const int rounds = machine->simulated ? 1 : GPU_ROUNDS;
  const weft_status status = dmrg_run(machine->runtime, workload, method, rounds, data, &times);
  if (status) return complain_of(path, status);
  errno = 0;
  const double error = dmrg_distance(workload, data, expected);
  if (isnan(error) && errno == ENOMEM)
    return complain(path, "out of memory for checking the result");
  const bool right = error <= DMRG_TOLERANCE;
  printf("  %s  %-8s  error %.1e  prepare %8.3f ms  run %9.3f ms  %8.1f GFLOP/s%s\n", method->name,
         right ? "ok" : "MISMATCH", error, 1e3 * times.prepare, 1e3 * times.run,
         1e-9 * workload->flops / times.run, machine->simulated ? " (simulated)" : "");
  return right || complain(path, "the result differs from OpenBLAS's");
}

static bool run_workload(const struct machine *machine, const char *path,
                         const dmrg_workload *workload) {
  printf("%s: %s, %zu blocks, %zu products, %zu stages, %.3g GFLOP\n", path,
         workload->is_complex ? "complex" : "real", workload->block_count, workload->product_count,
         workload->stage_count, 1e-9 * workload->flops);
  double *expected = calloc(2 * workload->doubles, sizeof *expected);
  if (!expected) return complain(path, "out of memory for the blocks");
  double *data = expected + workload->doubles;
  dmrg_workload_fill(workload, SEED, expected);
  bool right = dmrg_reference(workload, expected) ||
               complain(path, "the results overflow double precision: use smaller factors");
  if (right) {
    right = run_method(machine, path, workload, &dmrg_tasks, expected, data);
    right &= run_method(machine, path, workload, &dmrg_plans, expected, data);
  }
  free(expected);
  return right;
}

static bool run_file(const struct machine *machine, const char *path) {
  dmrg_workload workload;
  dmrg_error error;
  if (!dmrg_workload_read(path, &workload, &error)) return complain("dmrg", error.message);
  const bool right = run_workload(machine, path, &workload);
  dmrg_workload_free(&workload);
  return right;
}

static bool run_files(const struct machine *machine, int count, char **paths) {
  if (count == 0) {
    const char *folder = getenv("WEFT_WORKLOADS");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/hubbard_ladder_1024.txt",
             folder ? folder : "examples/dmrg/workloads");
    return run_file(machine, path);
  }
  bool right = true;
  for (int i = 0; i < count; i++) right &= run_file(machine, paths[i]);
  return right;
}

int dmrg_main(int argc, char **argv) {
  static const struct option options[] = {{.name = "help", .val = 'h'}, {0}};
  optind = 0;
  const int option = getopt_long(argc, argv, "h", options, NULL);  // NOLINT(concurrency-mt-unsafe)
  if (option != -1) {
    fputs(usage, option == 'h' ? stdout : stderr);
    return option == 'h' ? 0 : 2;
  }
  if (!weft__openblas_has_buffer()) {
    complain("dmrg", "out of memory for OpenBLAS's buffer");
    return 1;
  }
  struct machine machine = {0};
  const weft_status status = open_machine(&machine);
  if (status) complain_of("dmrg", status);
  if (weft_status_code(status) == WEFT_UNAVAILABLE)
    complain("dmrg", "to run with no GPU, build with --@weft//:simulator");
  const bool right = !status && run_files(&machine, argc - optind, argv + optind);
  weft_runtime_destroy(machine.runtime);
  return right ? 0 : 1;
}
