// Freed memory is kept for speed only while the device has room. Sizes are in 64ths of the device.
#include <chrono>

#include "tests/cuda/fixture.h"
#include "tests/cuda/machine.h"

namespace {

class Trim : public testing::Test {
 protected:
  explicit Trim(weft_cuda_options options = {}) : rig({1}, options) {
    machine_shrink(size_t{1} << 30);
    part_ = Available() / 64;
  }

  ~Trim() override {
    for (void *data : taken_) cudaFree(data);
  }

  static size_t Available() {
    size_t available = 0;
    size_t total = 0;
    EXPECT_EQ(cudaMemGetInfo(&available, &total), cudaSuccess);
    return available;
  }

  [[nodiscard]] size_t FreeParts() const { return (Available() + part_ / 2) / part_; }

  // Another library allocates.
  cudaError_t Take(size_t parts) { return cudaMalloc(&taken_.emplace_back(), parts * part_); }

  weft_status Churn(weft_task *task, const weft_stream *stream, size_t parts) const {
    std::vector<void *> blocks(parts);
    for (void *&block : blocks)
      WEFT_TRY(weft_memory_alloc(task, stream, WEFT_MEMORY_DEVICE, part_, &block));
    for (void *block : blocks) WEFT_TRY(weft_memory_free(stream, block));
    return WEFT_OK;
  }

  // The task ends with `outcome`, and with its stream still held.
  weft_status ChurnInTask(size_t parts, weft_status outcome = WEFT_OK) const {
    return rig.OnDevice(0, [&](weft_task *task) {
      weft_stream stream;
      WEFT_TRY(Acquire(task, &stream));
      WEFT_TRY(Churn(task, &stream, parts));
      if (weft_status_code(outcome) == WEFT_CANCELLED) weft_cancel(task);
      return outcome;
    });
  }

  // Counts up to `ticks` of the watchdog's period.
  [[nodiscard]] bool BecomesFree(size_t parts, int ticks) const {
    for (int i = 0; i < ticks && FreeParts() < parts; i++)
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
    return FreeParts() >= parts;
  }

  Rig rig;

 private:
  size_t part_ = 0;
  std::vector<void *> taken_;
};

TEST_F(Trim, ALittleIsKeptUntilATrim) {
  EXPECT_OK(ChurnInTask(8));
  EXPECT_EQ(FreeParts(), 56);
  EXPECT_OK(weft_memory_trim(nullptr, rig.device(0)));
  EXPECT_EQ(FreeParts(), 64);
}

TEST_F(Trim, MostIsFreeOnceATaskHasEndedHoweverItEnded) {
  static constexpr weft_error kFailure = {WEFT_FAILED, 0, "failed"};
  static constexpr weft_error kStop = {WEFT_CANCELLED, 0, "stopped"};
  EXPECT_OK(ChurnInTask(60));
  EXPECT_GE(FreeParts(), 47);
  EXPECT_EQ(ChurnInTask(60, &kFailure), &kFailure);
  EXPECT_GE(FreeParts(), 47);
  EXPECT_ERROR(ChurnInTask(60, &kStop), WEFT_CANCELLED, "");
  EXPECT_EQ(Take(46), cudaSuccess);
}

TEST_F(Trim, MostIsFreeOnceAFreeWithNoStreamHasReturned) {
  EXPECT_OK(weft_device_push(rig.device(0)));
  EXPECT_OK(Churn(nullptr, nullptr, 60));
  EXPECT_EQ(Take(46), cudaSuccess);
  EXPECT_OK(weft_device_pop());
}

TEST_F(Trim, ANearlyFullDeviceKeepsNextToNothing) {
  EXPECT_EQ(Take(58), cudaSuccess);
  EXPECT_OK(ChurnInTask(5));
  EXPECT_EQ(FreeParts(), 6);
}

TEST_F(Trim, AHolderNeedNotWaitForItsStream) {
  if (!rig.has_workers()) GTEST_SKIP() << "nothing polls unless somebody waits";
  weft_stream stream;
  EXPECT_OK(weft_device_push(rig.device(0)));
  EXPECT_OK(Acquire(nullptr, &stream));
  EXPECT_OK(Churn(nullptr, &stream, 60));
  EXPECT_TRUE(BecomesFree(47, 12));
  EXPECT_OK(weft_stream_finish(nullptr, &stream));
  EXPECT_OK(weft_device_pop());
}

TEST_F(Trim, WhatIsKeptGoesWhenOthersTakeTheRoom) {
  if (!rig.has_workers()) GTEST_SKIP() << "the debug scheduler has no watchdog";
  EXPECT_OK(ChurnInTask(4));
  EXPECT_EQ(FreeParts(), 60);
  EXPECT_EQ(Take(59), cudaSuccess);
  EXPECT_TRUE(BecomesFree(5, 12));  // being unused would take 16
}

TEST_F(Trim, WhatIsKeptGoesWhenItIsLongUnused) {
  if (!rig.has_workers()) GTEST_SKIP() << "the debug scheduler has no watchdog";
  EXPECT_OK(ChurnInTask(8));
  EXPECT_FALSE(BecomesFree(57, 2));
  EXPECT_TRUE(BecomesFree(64, 60));
}

class FixedThreshold : public Trim {
 protected:
  FixedThreshold() : Trim({.memory_kept = SIZE_MAX}) {}
};

TEST_F(FixedThreshold, IsObeyedWhateverTheRoom) {
  EXPECT_OK(ChurnInTask(60));
  EXPECT_EQ(FreeParts(), 4);
}

class LowThreshold : public Trim {
 protected:
  LowThreshold() : Trim({.memory_kept = 1}) {}
};

TEST_F(LowThreshold, IsObeyedThoughWeftOnlyPolls) {
  EXPECT_OK(ChurnInTask(8));
  EXPECT_EQ(FreeParts(), 64);
}

}  // namespace
