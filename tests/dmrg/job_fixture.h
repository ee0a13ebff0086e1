#ifndef WEFT_TESTS_DMRG_JOB_FIXTURE_H_
#define WEFT_TESTS_DMRG_JOB_FIXTURE_H_

#include <gtest/gtest.h>

#include <fstream>
#include <string>
#include <vector>

#include "examples/dmrg/job.h"

inline constexpr char kSmallest[] = "examples/dmrg/workloads/heisenberg_chain_128.txt";

struct Outcome {
  int code;
  std::string output, errors;
};

inline Outcome RunJob(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "dmrg");
  std::vector<char *> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); i++) argv[i] = arguments[i].data();
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const int code = dmrg_main(static_cast<int>(arguments.size()), argv.data());
  return {code, testing::internal::GetCapturedStdout(), testing::internal::GetCapturedStderr()};
}

inline std::string Save(const std::string &name, const std::string &text) {
  std::string path = testing::TempDir() + "/" + name;
  std::ofstream(path) << text;
  return path;
}

#endif  // WEFT_TESTS_DMRG_JOB_FIXTURE_H_
