// Weft's threads leave the program's signals to the program, and keep those of their own making.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>

#include "tests/runtime/fixture.h"

namespace {

std::atomic<long> handled_on;

void Handle(int signal) {
  handled_on = 0;
  std::signal(signal, [](int) { handled_on = ThreadId(); });
}

bool IsBlocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal);
}

void BlockSignal(int signal) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, signal);
  pthread_sigmask(SIG_BLOCK, &mask, nullptr);
}

class SignalsDeathTest : public RuntimeTest {
 protected:
  // On a worker, and then on a blocking call's thread.
  void OnOwnThreads(const std::function<void()> &body) {
    EXPECT_OK(Finish(Submit([&](weft_task *task) {
      body();
      return Blocking(task, [&] { body(); });
    })));
  }
};

TEST_F(SignalsDeathTest, EveryThreadBlocksTheProgramsSignalsButNotFaultsOrProfilers) {
  InOwnProcess([&] {
    ASSERT_OK(weft_snapshot_on_signal(SIGUSR2, stderr, WEFT_FORMAT_TEXT));
    Start(1);
    OnOwnThreads([] {});
    std::set<std::string> names;
    for (const auto &thread : std::filesystem::directory_iterator("/proc/self/task")) {
      std::ifstream status(thread.path() / "status");
      std::string word, name;
      status >> word >> name;
      if (!name.starts_with("weft-") && !name.starts_with("host")) continue;
      names.insert(name);
      // A thread that has yet to run blocks everything.
      uint64_t mask = 0;
      auto has = [&](int signal) { return (mask >> (signal - 1) & 1) != 0; };
      EXPECT_TRUE(Block([&] {
        for (status.seekg(0); status >> word && word != "SigBlk:";) continue;
        status >> std::hex >> mask;
        return !has(SIGSEGV);
      }));
      for (int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGALRM, SIGUSR1, SIGRTMIN, SIGRTMAX}) {
        EXPECT_TRUE(has(signal)) << name << " " << signal;
      }
      for (int signal : {SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF, SIGPIPE}) {
        EXPECT_FALSE(has(signal)) << name << " " << signal;
      }
    }
    EXPECT_EQ(names.size(), 4U);
    EXPECT_FALSE(IsBlocked(SIGTERM));
  });
}

TEST_F(SignalsDeathTest, OneThatTheProgramBlocksLaterWaitsForIt) {
  InOwnProcess([&] {
    Start(2);
    BlockSignal(SIGTERM);
    for (int i = 0; i < 20; i++) OnOwnThreads([] { kill(getpid(), SIGTERM); });
    Stop();
    sigset_t pending;
    sigpending(&pending);
    EXPECT_TRUE(sigismember(&pending, SIGTERM));
  });
}

TEST_F(SignalsDeathTest, RaiseReachesItsOwnThread) {
  InOwnProcess([&] {
    Start(1);
    for (int signal : {SIGINT, SIGRTMIN + 3}) {
      long raised_on = 0;
      auto raise_it = [&] { raised_on = ThreadId(), raise(signal); };
      Handle(signal);
      EXPECT_OK(Finish(Submit([&](weft_task *) { raise_it(); })));
      EXPECT_TRUE(Block([&] { return handled_on == raised_on; }));
      Handle(signal);
      EXPECT_OK(Run([&](weft_task *task) { return Blocking(task, raise_it); }));
      EXPECT_EQ(handled_on, raised_on);
    }
  });
}

TEST_F(SignalsDeathTest, ABrokenPipeDoesWhatItWouldOnTheProgramsThread) {
  auto write_to_nobody = [&] {
    Start(1);
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    close(ends[0]);
    OnOwnThreads([&] { EXPECT_EQ(write(ends[1], "x", 1), -1); });
  };
  InOwnProcess([&] {
    Handle(SIGPIPE);
    write_to_nobody();
    EXPECT_NE(handled_on, 0);
  });
  InOwnProcess([&] {
    signal(SIGPIPE, SIG_DFL);
    BlockSignal(SIGPIPE);
    write_to_nobody();
  });
}

TEST_F(SignalsDeathTest, TheChildOfAForkHasTheProgramsMask) {
  InOwnProcess([&] {
    BlockSignal(SIGHUP);
    Start(1);
    OnOwnThreads([] {
      const pid_t child = fork();
      if (child == 0) _exit(IsBlocked(SIGTERM) || !IsBlocked(SIGHUP));
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
      EXPECT_TRUE(IsBlocked(SIGTERM));
    });
  });
}

}  // namespace
