// What waiting tasks add to resident memory. This is a program of its own, so that they cannot
// reuse what other benchmarks have freed.
#include <atomic>
#include <chrono>
#include <fstream>
#include <thread>

#include "benchmarks/host/harness.h"

namespace {

// A field of /proc/self/status.
double Bytes(const std::string &field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field + ":") {
  }
  double kibibytes = 0;
  Expect(!!(status >> kibibytes), "a size in /proc/self/status");
  return kibibytes * 1024;
}

weft_status Nothing(weft_task * /*task*/, void * /*arg*/) {
  return WEFT_OK;
}

void Queued(benchmark::State &state, int threads) {
  constexpr int kTasks = 1'000'000;
  Weft weft(threads);
  for (auto _ : state) {
    weft_runtime_pause(weft.runtime());
    double before = Bytes("VmRSS");
    for (int i = 0; i < kTasks; i++) {
      Check(weft_submit(weft.runtime(), Nothing, nullptr, nullptr, nullptr));
    }
    state.counters["bytes_each"] = (Bytes("VmRSS") - before) / kTasks;
    weft_runtime_resume(weft.runtime());
  }
}

struct Crowd {
  std::atomic<int> arrived;
  weft_event leave;
};

weft_status Stay(weft_task *task, void *arg) {
  auto *crowd = static_cast<Crowd *>(arg);
  crowd->arrived++;
  return weft_event_wait(task, &crowd->leave, WEFT_FOREVER);
}

void Parked(benchmark::State &state, int threads) {
  constexpr int kTasks = 100'000;
  Crowd crowd = {};
  Weft weft(threads);
  for (auto _ : state) {
    double before = Bytes("VmRSS"), tables = Bytes("VmPTE");
    for (int i = 0; i < kTasks; i++) {
      Check(weft_submit(weft.runtime(), Stay, &crowd, nullptr, nullptr));
    }
    while (crowd.arrived < kTasks) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    state.counters["bytes_each"] = (Bytes("VmRSS") - before) / kTasks;
    state.counters["page_table_bytes_each"] = (Bytes("VmPTE") - tables) / kTasks;
    weft_event_set(&crowd.leave, WEFT_OK);
    std::this_thread::sleep_for(std::chrono::seconds(3));
    state.counters["bytes_left_after_3s"] = Bytes("VmRSS") - before;
  }
}

const Cases kCases([] {
  Add("memory_queued/weft", Queued, Cores())->Iterations(1);
  Add("memory_parked/weft", Parked, Cores())->Iterations(1);
});

}  // namespace
