// libFuzzer's entry point. docs/workloads.md says how to run it.
#include <stdlib.h>

#include "tests/dmrg/soundness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *flaw = reading_flaw((const char *)data, size, NULL);
  if (!flaw) return 0;
  fprintf(stderr, "broken rule: %s\n", flaw);
  abort();
}
