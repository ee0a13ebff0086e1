// What happens once in a process: signal handlers and environment variables.
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/inspect/fixture.h"

namespace {

class ProcessDeathTest : public RuntimeTest {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

weft_status Descend(weft_task *task, bool parking) {
  volatile char frame[200];
  frame[0] = 1;
  if (parking) WEFT_TRY(weft_yield(task));
  return frame[0] && Descend(task, parking) ? &kFirstError : &kSecondError;
}

void TouchForbiddenPage(weft_task *) {
  *static_cast<volatile char *>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) =
      1;
}

TEST_F(ProcessDeathTest, AnOverflowNamesTheTaskOnEveryKindOfThread) {
  auto overflow = [&](int workers, bool submit, bool parking) {
    Start(workers, {.stack_size = 128 << 10});
    auto descend = [=](weft_task *task) { return Descend(task, parking); };
    std::thread([&] {
      EXPECT_OK(submit ? Finish(Submit(descend, {.name = "deep"}))
                       : Run(descend, {.name = "deep"}));
    }).join();
  };
  const char *report = "stack overflow in task #[0-9]+ \"deep\" on host: its stack is 128 KiB";
  EXPECT_DEATH(overflow(1, true, false), report);
  EXPECT_DEATH(overflow(1, true, true), report);
  EXPECT_DEATH(overflow(1, false, false), report);
  EXPECT_DEATH(overflow(0, true, true), report);
}

TEST_F(ProcessDeathTest, OtherFaultsAreNotCalledOverflows) {
  auto fault = [&](auto body) {
    signal(SIGSEGV, SIG_DFL);
    Start(1);
    EXPECT_OK(Run(body));
  };
  EXPECT_EXIT(fault(TouchForbiddenPage), testing::KilledBySignal(SIGSEGV),
              Not(HasSubstr("overflow")));
  EXPECT_EXIT(fault([](weft_task *) { raise(SIGSEGV); }), testing::KilledBySignal(SIGSEGV),
              Not(HasSubstr("overflow")));
}

TEST_F(ProcessDeathTest, TheProgramsOwnHandlerStillRuns) {
  auto fault = [&](auto body) {
    struct sigaction action = {};
    action.sa_sigaction = [](int, siginfo_t *info, void *) { _exit(info->si_addr ? 42 : 1); };
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    Start(1, {.stack_size = 128 << 10});
    EXPECT_OK(Run(body));
  };
  EXPECT_EXIT(fault(TouchForbiddenPage), testing::ExitedWithCode(42), "");
  EXPECT_EXIT(fault([](weft_task *task) { return Descend(task, false); }),
              testing::ExitedWithCode(42), "stack overflow");
}

TEST_F(ProcessDeathTest, TheOverflowReportCanBeLeftOut) {
  auto handler = [] {
    struct sigaction action = {};
    sigaction(SIGSEGV, nullptr, &action);
    return action.sa_handler;
  };
  InOwnProcess([&] {
    const auto before = handler();
    Start(1, {.no_overflow_report = true});
    EXPECT_EQ(handler(), before);
    Start(1);
    EXPECT_NE(handler(), before);
  });
  InOwnProcess([&] {
    const auto before = handler();
    setenv("WEFT_OVERFLOW_REPORT", "off", 1);
    Start(1);
    EXPECT_EQ(handler(), before);
  });
}

TEST_F(ProcessDeathTest, ASignalWritesASnapshot) {
  InOwnProcess([&] {
    std::string path = ScratchFile("snapshot");
    ASSERT_OK(weft_snapshot_on_signal(SIGUSR2, fopen(path.c_str(), "w"), WEFT_FORMAT_GRAPHVIZ));
    Start(1);
    auto spin = [&](weft_task *) {
      raise(SIGUSR2);
      Block([&] { return ReadFile(path).ends_with("\n}\n"); });
    };
    EXPECT_OK(Run(spin, {.name = "spinner"}));
    EXPECT_THAT(ReadFile(path), HasSubstr("spinner\\nrunning"));
    unlink(path.c_str());
  });
}

TEST_F(ProcessDeathTest, TheEnvironmentAsksForSnapshots) {
  InOwnProcess([&] {
    setenv("WEFT_SNAPSHOT", "json", 1);
    std::string path = ScratchFile("stderr");
    int saved = dup(STDERR_FILENO);
    dup2(fileno(fopen(path.c_str(), "w")), STDERR_FILENO);
    Start(1);
    raise(SIGUSR1);
    Block([&] { return ReadFile(path).ends_with('\n'); });
    dup2(saved, STDERR_FILENO);
    EXPECT_THAT(ReadFile(path), HasSubstr(R"("groups":[{"name":"host")"));
    unlink(path.c_str());
  });
}

TEST_F(ProcessDeathTest, TheEnvironmentAsksForATrace) {
  auto traced = [&] {
    setenv("WEFT_TRACE", "/dev/stderr", 1);
    Start(1);
    EXPECT_OK(Run([](weft_task *) {}, {.name = "traced"}));
    Stop();
    exit(0);
  };
  EXPECT_EXIT(traced(), testing::ExitedWithCode(0), "traceEvents.*\"name\":\"traced\"");
}

TEST_F(ProcessDeathTest, BadValuesInTheEnvironmentAreRefusedByName) {
  for (const char *name : {"WEFT_SNAPSHOT", "WEFT_TRACE", "WEFT_OVERFLOW_REPORT"}) {
    InOwnProcess([&] {
      setenv(name, "/dev/null/nonsense", 1);
      EXPECT_FAILS(weft_runtime_create(nullptr, &runtime), WEFT_INVALID, name);
    });
  }
}

}  // namespace
