// Runs a device suite on real GPUs, or reports each of its cases as skipped.
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include "tools/testing/backend.h"

namespace {

// A skip in a global Environment would be counted as a pass; one at the start of each case is not.
class SkipEveryCase : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo & /*test*/) override { GTEST_SKIP() << "no GPU"; }
};

}  // namespace

bool weft_test_simulated() {
  return false;
}

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  // A forked child cannot use its parent's CUDA context.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    testing::UnitTest::GetInstance()->listeners().Append(new SkipEveryCase);
  }
  return RUN_ALL_TESTS();
}
