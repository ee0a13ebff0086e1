// The whole program, on the simulator, with little address space.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <string>

namespace {

struct Outcome {
  int status;
  std::string errors;
};

Outcome RunWithin(rlim_t megabytes) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit limit = {megabytes << 20, megabytes << 20};
    dup2(ends[1], STDERR_FILENO);
    setrlimit(RLIMIT_AS, &limit);
    alarm(60);  // turns a hang into a failure
    execl("tests/dmrg/simulated_job", "dmrg", "examples/dmrg/workloads/hubbard_ladder_1024.txt",
          nullptr);
    _exit(127);
  }
  close(ends[1]);
  Outcome outcome = {};
  for (char letter = 0; read(ends[0], &letter, 1) == 1;) outcome.errors += letter;
  close(ends[0]);
  EXPECT_EQ(waitpid(child, &outcome.status, 0), child);
  return outcome;
}

TEST(MemoryLimit, TheJobFinishesOrSaysThatMemoryRanOut) {
  int refused = 0;
  for (rlim_t megabytes = 150; megabytes <= 2000; megabytes += 150) {
    const Outcome outcome = RunWithin(megabytes);
    if (outcome.status == 0) continue;
    refused++;
    ASSERT_TRUE(testing::ExitedWithCode(1)(outcome.status)) << megabytes << " " << outcome.errors;
    EXPECT_THAT(outcome.errors, testing::HasSubstr("out of memory")) << megabytes;
  }
  EXPECT_GT(refused, 0);
  EXPECT_EQ(RunWithin(16384).status, 0);
}

}  // namespace
