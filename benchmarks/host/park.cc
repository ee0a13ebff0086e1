// Two tasks take turns: each wakes the other and parks. They may well stay on one thread; in
// park_moved.cc they cannot.
#include <oneapi/tbb/task.h>
#include <oneapi/tbb/task_group.h>

#include <atomic>

#include "benchmarks/host/harness.h"

namespace {

constexpr int64_t kTurns = 5000;  // for each task

struct Player {
  weft_event turn;
  Player *other;
  int64_t *turns_taken;
};

weft_status Play(weft_task *task, void *arg) {
  auto *player = static_cast<Player *>(arg);
  for (int64_t i = 0; i < kTurns; i++) {
    WEFT_TRY(weft_event_wait(task, &player->turn, WEFT_FOREVER));
    player->turn = {};
    ++*player->turns_taken;
    weft_event_set(&player->other->turn, WEFT_OK);
  }
  return WEFT_OK;
}

weft_status StartPlayers(weft_task *task, void *arg) {
  auto *first = static_cast<Player *>(arg);
  weft_event_set(&first->turn, WEFT_OK);
  WEFT_TRY(weft_spawn(task, Play, first->other, nullptr));
  return Play(task, first);
}

void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  Measure(state, [&] {
    int64_t turns_taken = 0;
    Player first = {{}, nullptr, &turns_taken}, second = {{}, &first, &turns_taken};
    first.other = &second;
    weft.Run(StartPlayers, &first);
    Expect(turns_taken == 2 * kTurns, "every turn to be taken");
  });
  CountOperations(state, 2 * kTurns);
}

void OnTbb(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  std::atomic<tbb::task::suspend_point> parked = nullptr;
  auto swap_with = [&](tbb::task::suspend_point self) {
    if (tbb::task::suspend_point other = parked.exchange(self)) tbb::task::resume(other);
  };
  auto play = [&] {
    for (int64_t i = 0; i < kTurns; i++) tbb::task::suspend(swap_with);
    swap_with(nullptr);
  };
  tbb.arena().execute([&] {
    Measure(state, [&] {
      tbb::task_group group;
      group.run(play);
      group.run_and_wait(play);
    });
  });
  CountOperations(state, 2 * kTurns);
}

const Cases kCases([] {
  Register("park_resume/weft", OnWeft);
  Register("park_resume/tbb", OnTbb);
});

}  // namespace
