// A seeded mix of every feature. For a long run: --gtest_shuffle --gtest_repeat=N.
#include <weft/blas_lease.h>

#include <array>
#include <atomic>
#include <random>

#include "tests/cuda/fixture.h"

namespace {

constexpr int kStreams = 12;
constexpr size_t kPools = 4;  // three priorities, and cuBLAS
constexpr size_t kBuffers = 8;

class Stress {
 public:
  explicit Stress(Machine machine)
      : rig_(machine, {.streams = kStreams, .handles = 2}),
        launched_(static_cast<size_t>(rig_.count()) * kPools * kStreams),
        ran_(rig_.Words(launched_.size())),
        words_(rig_.Words(kBuffers)) {
    for (size_t i = 0; i < kBuffers; i++)
      EXPECT_OK(weft_buffer_wrap(words_ + i, sizeof *words_, &buffers_.at(i)));
  }

  void Run(uint32_t seed) {
    const size_t memory = weft_memory_used(rig_.device(0));
    EXPECT_OK(rig_.OnHost([&](weft_task *task) -> weft_status {
      for (uint32_t i = 0; i < 16; i++)
        WEFT_TRY(Spawn(task, [=, this](weft_task *t) { return Crowd(t, seed * 16 + i); }));
      return WEFT_OK;
    }));
    EXPECT_TRUE(std::equal(launched_.begin(), launched_.end(), ran_));
    for (size_t i = 0; i < kBuffers; i++) {
      EXPECT_EQ(words_[i], writes_.at(i));
      EXPECT_OK(weft_buffer_destroy(nullptr, buffers_.at(i)));
    }
    for (int i = 0; i < rig_.count(); i++) EXPECT_EQ(weft_pool_idle(rig_.streams(i)), kStreams);
    EXPECT_EQ(weft_memory_used(rig_.device(0)) % (32 << 20), memory);  // all but workspaces
  }

 private:
  // Runs a scope of tasks, and cancels one scope in four part of the way through.
  weft_status Crowd(weft_task *task, uint32_t seed) {
    const bool cancels = seed % 4 == 0;
    weft_status status = Scope(task, [&](weft_task *body) -> weft_status {
      for (uint32_t i = 0; i < 32; i++) {
        const Body job = [=, this](weft_task *t) { return Job(t, seed * 32 + i); };
        WEFT_TRY(Spawn(body, job, {.group = rig_.group(static_cast<int>(i))}));
        if (i % 4 == 0) WEFT_TRY(weft_yield(body));
      }
      if (cancels) weft_cancel(body);
      return WEFT_OK;
    });
    return cancels && weft_status_code(status) == WEFT_CANCELLED ? WEFT_OK : status;
  }

  static weft_status Lease(weft_task *task, size_t pool, weft_stream *stream) {
    if (pool) return weft_stream_acquire(task, weft_priority(pool), WEFT_FOREVER, stream);
    weft_blas_lease lease;
    WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
    *stream = lease.stream;
    return WEFT_OK;
  }

  weft_status Job(weft_task *task, uint32_t seed) {
    std::mt19937 random(seed);
    const size_t pool = random() % kPools;
    weft_stream stream;
    WEFT_TRY(Lease(task, pool, &stream));
    const auto device = static_cast<size_t>(weft_device_ordinal(stream.device));
    const size_t slot = (device * kPools + pool) * kStreams + stream.lease.slot;
    EXPECT_EQ(ran_[slot], launched_[slot]) << "granted while an earlier holder's work runs";
    if (random() % 4 == 0) WEFT_TRY(weft_stream_share(task, &stream, &stream));
    if (random() % 4 == 0) WEFT_TRY(UseBuffers(task, stream, random));
    if (random() % 8 == 0) WEFT_TRY(UseScratch(task, stream, ran_ + slot));
    WEFT_TRY(Mix(stream, ran_ + slot, {.add = 1}));
    launched_[slot]++;
    if (random() % 4 == 0) {
      WEFT_TRY(weft_stream_sync(task, &stream));
      EXPECT_EQ(ran_[slot], launched_[slot]) << "woken before its work had finished";
    }
    if (random() % 4 == 0) WEFT_TRY(weft_device_move(task, rig_.device(static_cast<int>(slot))));
    if (random() % 3 == 0) return weft_stream_finish(task, &stream);
    return random() % 2 ? weft_stream_release(task, &stream) : WEFT_OK;
  }

  weft_status UseBuffers(weft_task *task, const weft_stream &stream, std::mt19937 &random) {
    const size_t written = random() % kBuffers;
    const std::array uses = {weft_use{buffers_.at(written), WEFT_WRITE},
                             weft_use{buffers_.at(random() % kBuffers), WEFT_READ}};
    WEFT_TRY(weft_buffer_use(task, &stream, uses.data(), uses.size()));
    writes_.at(written)++;
    return Mix(stream, words_ + written, {.add = 1});
  }

  static weft_status UseScratch(weft_task *task, const weft_stream &stream, uint64_t *word) {
    void *scratch = nullptr;
    WEFT_TRY(weft_memory_alloc(task, &stream, WEFT_MEMORY_DEVICE, sizeof *word, &scratch));
    WEFT_TRY(weft_memory_copy(&stream, scratch, word, sizeof *word));
    WEFT_TRY(weft_memory_copy(&stream, word, scratch, sizeof *word));
    return weft_memory_free(&stream, scratch);
  }

  Rig rig_;
  std::vector<uint64_t> launched_;  // for each stream, counted by its holders
  uint64_t *ran_;                   // the same, counted by their kernels
  uint64_t *words_;
  std::array<weft_buffer *, kBuffers> buffers_{};
  std::array<std::atomic<uint64_t>, kBuffers> writes_{};
};

TEST_P(Devices, EveryLeaseHasOneHolderAndEveryCountReturns) {
  const int seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1;
  SCOPED_TRACE(seed);
  Stress(GetParam()).Run(static_cast<uint32_t>(seed));
}

}  // namespace
