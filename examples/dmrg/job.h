// The main job: runs workload files as tasks and as plans, and checks both against OpenBLAS.
#ifndef WEFT_EXAMPLES_DMRG_JOB_H_
#define WEFT_EXAMPLES_DMRG_JOB_H_

#ifdef __cplusplus
extern "C" {
#endif

// Takes and returns what `main` does: 0 if every result is right, 2 for a bad option, and else 1.
int dmrg_main(int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_EXAMPLES_DMRG_JOB_H_
