// Parks that end on another thread. Three tasks on two threads take turns, and each keeps its
// thread until the next one runs. The next one therefore gets the thread that it did not park on.
#include <oneapi/tbb/task.h>
#include <oneapi/tbb/task_group.h>

#include <array>
#include <atomic>

#include "benchmarks/host/harness.h"

namespace {

constexpr int kPlayers = 3, kThreads = 2, kTurns = 3000;

// Not inlined, since a compiler keeps a thread-local's address across a park.
OPAQUE const void *ThisThread() {
  thread_local char marker = 0;
  const void *address = &marker;
  benchmark::DoNotOptimize(address);
  return address;
}

class Game {
 public:
  // `park()` returns once another player has called `wake(player)`.
  template <typename Park, typename Wake>
  void Play(int player, Park park, Wake wake) {
    for (int turn = player; turn < kTurns; turn += kPlayers) {
      const void *before = ThisThread();
      if (turn > 0) park();
      moves_ += ThisThread() != before;
      Expect(started_++ == turn, "turns to be taken in order");
      if (turn + 1 == kTurns) return;
      wake(static_cast<size_t>(turn + 1) % kPlayers);
      while (started_ == turn + 1) {
      }
    }
  }

  template <typename Round>
  void MeasureRounds(benchmark::State &state, Round round) {
    Measure(state, [&] {
      started_ = 0;
      round();
      Expect(started_ == kTurns, "every turn to be taken");
    });
    CountOperations(state, kTurns);
    state.counters["moved_percent"] = 100.0 * static_cast<double>(moves_) /
                                      static_cast<double>((state.iterations() + 1) * kTurns);
  }

 private:
  alignas(128) std::atomic<int> started_ = 0;
  int64_t moves_ = 0;
};

void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  Game game;
  std::array<weft_event, kPlayers> turns = {};
  game.MeasureRounds(state, [&] {
    weft.RunTasks(kPlayers, [&](weft_task *task, int player) {
      weft_event &turn = turns.at(static_cast<size_t>(player));
      auto park = [&] {
        Check(weft_event_wait(task, &turn, WEFT_FOREVER));
        turn = {};
      };
      game.Play(player, park, [&](size_t next) { weft_event_set(&turns.at(next), WEFT_OK); });
    });
  });
}

void OnTbb(benchmark::State &state, int threads) {
  using tbb::task::suspend_point;
  Tbb tbb(threads);
  Game game;
  std::array<std::atomic<suspend_point>, kPlayers> parked = {};
  auto wake = [&](size_t next) {
    while (!parked.at(next)) {
    }
    tbb::task::resume(parked.at(next).exchange(nullptr));
  };
  auto play = [&](int player) {
    auto publish = [&](suspend_point self) { parked.at(static_cast<size_t>(player)) = self; };
    game.Play(player, [&] { tbb::task::suspend(publish); }, wake);
  };
  tbb.arena().execute([&] {
    game.MeasureRounds(state, [&] {
      tbb::task_group group;
      for (int player = 0; player < kPlayers; player++) group.run([&, player] { play(player); });
      group.wait();
    });
  });
}

const Cases kCases([] {
  if (Cores() < kThreads) return;
  Register("park_resume_moved/weft", OnWeft, kThreads);
  Register("park_resume_moved/tbb", OnTbb, kThreads);
});

}  // namespace
