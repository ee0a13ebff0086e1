// 500,000 words through a bounded channel, with as many receivers as senders.
#include <oneapi/tbb/concurrent_queue.h>

#include <array>
#include <atomic>
#include <thread>

#include "benchmarks/host/harness.h"
#include "benchmarks/host/locked_queue.h"

namespace {

constexpr int64_t kItems = 500'000;
constexpr size_t kCapacity = 1024;

// The first `Senders` parties send, and the rest receive. Returns the sum of what was received.
template <int Senders, typename Send, typename Receive>
int64_t TakePart(int party, Send send, Receive receive) {
  if (party < Senders) {
    for (int64_t item = party + 1; item <= kItems; item += Senders) send(item);
    return 0;
  }
  std::array<int64_t, Senders> latest = {};
  int64_t sum = 0;
  for (int64_t i = 0; i < kItems / Senders; i++) {
    int64_t item = 0;
    receive(item);
    Expect(std::exchange(latest[static_cast<size_t>(item) % Senders], item) < item,
           "each sender's items to arrive in order");
    sum += item;
  }
  return sum;
}

template <typename Round>
void MeasureItems(benchmark::State &state, Round round) {
  Measure(state, [&] {
    std::atomic<int64_t> sum = 0;
    round(sum);
    Expect(sum == kItems * (kItems + 1) / 2, "each item to arrive once");
  });
  CountOperations(state, kItems);
}

template <int Senders>
void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  weft_channel *channel = nullptr;
  Check(weft_channel_create(kCapacity, sizeof(int64_t), &channel));
  MeasureItems(state, [&](std::atomic<int64_t> &sum) {
    weft.RunTasks(2 * Senders, [&](weft_task *task, int party) {
      sum += TakePart<Senders>(
          party,
          [&](int64_t item) { Check(weft_channel_send(task, channel, &item, WEFT_FOREVER)); },
          [&](int64_t &item) { Check(weft_channel_receive(task, channel, WEFT_FOREVER, &item)); });
    });
  });
  weft_channel_destroy(channel);
}

// These queues block, so each party needs a thread, however few cores there are.
template <int Senders, typename Queue>
void OnThreads(benchmark::State &state, int /*threads*/) {
  Queue queue;
  queue.set_capacity(kCapacity);
  MeasureItems(state, [&](std::atomic<int64_t> &sum) {
    std::array<std::jthread, size_t{2} * Senders> threads;
    for (int party = 0; std::jthread & thread : threads) {
      thread = std::jthread([&, party = party++] {
        sum += TakePart<Senders>(
            party, [&](int64_t item) { queue.push(item); },
            [&](int64_t &item) { queue.pop(item); });
      });
    }
  });
}

template <int Senders>
void RegisterChannel(const std::string &name) {
  Register(name + "/weft", OnWeft<Senders>);
  Register(name + "/tbb", OnThreads<Senders, tbb::concurrent_bounded_queue<int64_t>>);
  Register(name + "/std", OnThreads<Senders, LockedQueue<int64_t>>);
}

const Cases kCases([] {
  RegisterChannel<1>("channel_1");
  RegisterChannel<4>("channel_4");
});

}  // namespace
