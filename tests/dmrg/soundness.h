// What code that runs a workload relies on, for the tests and the fuzzer alike.
#ifndef WEFT_TESTS_DMRG_SOUNDNESS_H_
#define WEFT_TESTS_DMRG_SOUNDNESS_H_

#include "examples/dmrg/workload.h"

#ifdef __cplusplus
extern "C" {
#endif

// These return NULL, or the rule that is broken.
const char *workload_flaw(const dmrg_workload *workload);

// `text` must be refused with a line that it has, or give a sound workload that splits into sound
// parts. `accepted` may be NULL.
const char *reading_flaw(const char *text, size_t size, bool *accepted);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_TESTS_DMRG_SOUNDNESS_H_
