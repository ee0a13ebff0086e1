// What a busy group, a slow callback or the simulator's threads must not do to other threads.
#include <csignal>
#include <semaphore>

#include "tests/cuda/fixture.h"

namespace {

struct {
  weft_event *began, *may_end;
  weft_status first_result;
} slow;

weft_status CreateSlowly(weft_task *task, weft_device *device, void **state) {
  *state = device;
  if (!weft_event_set(slow.began, WEFT_OK)) return WEFT_OK;
  WEFT_TRY(weft_event_wait(task, slow.may_end, WEFT_FOREVER));
  return slow.first_result;
}

void WaitBehindABusyGroup(weft_status first_result) {
  static const weft_device_extension extension = {CreateSlowly};
  const Rig rig({1}, {.workers = 1});
  if (!rig.has_workers()) GTEST_SKIP() << "the debug scheduler has no workers to keep busy";
  weft_event began{};
  weft_event may_end{};
  slow = {&began, &may_end, first_result};
  const auto use = [&](weft_task *task) {
    void *state = nullptr;
    return weft_device_state(task, rig.device(0), &extension, &state);
  };
  const std::jthread creator([&] { EXPECT_EQ(use(nullptr), first_result); });
  EXPECT_OK(weft_event_wait(nullptr, &began, WEFT_FOREVER));
  std::binary_semaphore served(0);
  std::jthread latecomer;
  // The device's only worker runs this once the first waiter has parked.
  const auto hog = [&](weft_task *) {
    latecomer = std::jthread([&] {
      weft_event_set(&may_end, WEFT_OK);
      EXPECT_OK(use(nullptr));
      served.release();
    });
    EXPECT_TRUE(served.try_acquire_for(std::chrono::seconds(20)));
    return WEFT_OK;
  };
  const auto both = [&](weft_task *task) {
    WEFT_TRY(Spawn(task, hog));
    return use(task);
  };
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) { return Scope(task, both); }));
}

TEST(DeviceState, AWaiterInABusyGroupStallsNobody) {
  WaitBehindABusyGroup(WEFT_OK);
}

TEST(DeviceState, NorDoesItAfterTheFirstAttemptFails) {
  WaitBehindABusyGroup(weft_fail(WEFT_FAILED, 0, "not yet"));
}

TEST(SimulatorThreads, BlockEverySignalButFaultsAndProfiling) {
  const Rig rig({1});
  if (!rig.has_workers()) GTEST_SKIP() << "the simulator starts no thread";
  sigset_t blocked;
  const auto note = [](void *mask) {
    pthread_sigmask(SIG_BLOCK, nullptr, static_cast<sigset_t *>(mask));
  };
  EXPECT_OK(weft_device_push(rig.device(0)));
  EXPECT_EQ(cudaLaunchHostFunc(nullptr, note, &blocked), cudaSuccess);
  EXPECT_EQ(cudaStreamSynchronize(nullptr), cudaSuccess);
  EXPECT_OK(weft_device_pop());
  for (const int signal : {SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1, SIGPIPE, SIGRTMIN})
    EXPECT_EQ(sigismember(&blocked, signal), 1) << signal;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF})
    EXPECT_EQ(sigismember(&blocked, signal), 0) << signal;
}

TEST(PeriodicPoller, AHandlerThatBlocksDelaysNoTimerAndOverlapsNoPoll) {
  struct State {
    int polls = 0;
    std::latch began{1}, may_end{1};
  } state;
  Rig rig({1});
  if (!rig.has_workers()) GTEST_SKIP() << "the debug scheduler runs no periodic poller";
  const auto poll = [](void *arg) { return ++static_cast<State *>(arg)->polls == 3; };
  const auto handle = [](void *arg) {
    static_cast<State *>(arg)->began.count_down();
    static_cast<State *>(arg)->may_end.wait();
  };
  weft_periodic_poller poller = {0, poll, handle, &state};
  EXPECT_ERROR(weft_poller_add_periodic(rig.runtime(), &poller), WEFT_INVALID, "period");
  poller.period = WEFT_MILLISECOND;
  EXPECT_OK(weft_poller_add_periodic(rig.runtime(), &poller));
  state.began.wait();
  EXPECT_OK(rig.OnHost([](weft_task *task) { return weft_sleep(task, 10 * WEFT_MILLISECOND); }));
  EXPECT_EQ(state.polls, 3);
  state.may_end.count_down();
}

}  // namespace
