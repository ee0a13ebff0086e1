#include "benchmarks/host/allocating.h"
#include "benchmarks/host/harness.h"

const Cases kCases([] {
  RegisterSpawn("");
  RegisterSubmit("");
});
