// The main job, on the simulator and on a GPU.
#include "examples/dmrg/job.h"

#include <gmock/gmock.h>

#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "tests/dmrg/job_fixture.h"
#include "tools/testing/backend.h"

namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// Any block may be read or written in any stage, several times over, as long as not both at once.
std::string RandomWorkload(unsigned seed) {
  std::mt19937 random(seed);
  const auto pick = [&](size_t count) { return random() % count; };
  const bool is_complex = pick(2);
  const size_t sides[] = {1 + pick(3), 1 + pick(20), 1 + pick(70)};
  constexpr size_t kCopies = 6;  // of each of the nine shapes
  std::ostringstream text;
  text << "scalar " << (is_complex ? "complex" : "real") << "\n";
  for (size_t i = 0; i < 9 * kCopies; i++)
    text << "block " << sides[i / 3 % 3] << " " << sides[i % 3] << "\n";
  for (size_t stages = 1 + pick(4); stages > 0; stages--) {
    text << "stage\n";
    const size_t outputs = pick(kCopies);
    const auto input = [&](size_t rows, size_t cols) {
      const char op = "NTC"[pick(3)];
      const size_t copy = (outputs + 1 + pick(kCopies - 1)) % kCopies;
      text << " " << 9 * copy + (op == 'N' ? 3 * rows + cols : 3 * cols + rows) << " " << op;
    };
    for (size_t products = 1 + pick(12); products > 0; products--) {
      const size_t m = pick(3), n = pick(3), k = pick(3);
      text << "gemm " << 9 * outputs + 3 * m + n;
      input(m, k);
      input(k, n);
      text << " " << static_cast<double>(pick(5)) / 2 - 1 << " " << (is_complex ? pick(2) : 0)
           << "\n";
    }
  }
  return text.str();
}

TEST(Job, ChecksAShippedFileBothWaysAndSaysWhatItRanOn) {
  const Outcome outcome = RunJob({kSmallest});
  EXPECT_EQ(outcome.code, 0) << outcome.errors;
  EXPECT_THAT(outcome.output, ContainsRegex("248 products.*tasks  ok .*GFLOP/s.*plans  ok "));
  EXPECT_EQ(outcome.output.find("simulated") != std::string::npos, weft_test_simulated());
}

TEST(Job, RandomWorkloadsAreRight) {
  std::vector<std::string> paths;
  for (unsigned seed = 1; seed <= 25; seed++)
    paths.push_back(Save("random_" + std::to_string(seed), RandomWorkload(seed)));
  const Outcome outcome = RunJob(paths);
  EXPECT_EQ(outcome.code, 0) << outcome.output << outcome.errors;
}

TEST(Job, TheLongestSumStaysFarInsideTheTolerance) {
  const Outcome outcome =
      RunJob({Save("long", "scalar real\nblock 32768 3\nblock 3 3\ngemm 1 0 T 0 N 1 0\n")});
  EXPECT_THAT(outcome.output, ContainsRegex("plans  ok +error ...e(-1[4-9]|\\+00)"));
}

TEST(Job, BadFilesAreNamedAndTheOthersStillRun) {
  const std::string head = "scalar real\nblock 9 9\nblock 9 9\nblock 9 9\n";
  const Outcome outcome = RunJob(
      {"absent", Save("unknown", head + "gemm 3 0 N 0 N 1 0\n"),
       Save("huge", head + "gemm 1 0 N 0 N 1e200 0\nstage\ngemm 2 1 N 1 N 1 0\n"), kSmallest});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("absent: No such file"));
  EXPECT_THAT(outcome.errors, HasSubstr("unknown:5: unknown block 3"));
  EXPECT_THAT(outcome.errors, HasSubstr("huge: the results overflow"));
  EXPECT_THAT(outcome.output, HasSubstr("plans  ok "));
}

TEST(Job, ExplainsItself) {
  EXPECT_THAT(RunJob({"--help"}).output, HasSubstr("Usage: dmrg"));
  EXPECT_EQ(RunJob({"--fast"}).code, 2);
}

}  // namespace
