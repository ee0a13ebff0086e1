#include <thread>
#include <vector>

#include "tests/runtime/fixture.h"

namespace {

using Sync = SchedulerTest;
AT_EVERY_WORKER_COUNT(Sync);

TEST_P(Sync, ASemaphoreBoundsItsHolders) {
  weft_semaphore *semaphore = nullptr;
  ASSERT_OK(weft_semaphore_create(3, &semaphore));
  Occupancy holders;
  EXPECT_OK(Run([&](weft_task *task) {
    return ForkEach(task, 200, [&](weft_task *t, size_t) {
      ASSERT_OK(weft_semaphore_acquire(t, semaphore, kPatience));
      holders.Enter();
      Await(t, [&] { return holders.peak() >= 3; });
      EXPECT_OK(weft_yield(t));
      holders.Leave();
      weft_semaphore_release(semaphore);
    });
  }));
  EXPECT_EQ(holders.peak(), 3);
  weft_semaphore_destroy(semaphore);
}

TEST_P(Sync, PermitsHaveNoOwner) {
  weft_semaphore *semaphore = nullptr;
  ASSERT_OK(weft_semaphore_create(0, &semaphore));
  EXPECT_FAILS(weft_semaphore_acquire(nullptr, semaphore, kBrief), WEFT_TIMED_OUT);
  weft_future *taker = Submit([&](weft_task *task) {
    for (int i = 0; i < 100; i++) EXPECT_OK(weft_semaphore_acquire(task, semaphore, kPatience));
  });
  for (int i = 0; i < 100; i++) weft_semaphore_release(semaphore);
  EXPECT_OK(Finish(taker));
  EXPECT_FAILS(weft_semaphore_acquire(nullptr, semaphore, WEFT_NO_WAIT), WEFT_BUSY);
  weft_semaphore_destroy(semaphore);
}

TEST_P(Sync, ASemaphoreMayBeDestroyedAsSoonAsItsLastWaitReturns) {
  EXPECT_OK(Run([](weft_task *task) {
    for (int round = 0; round < Scaled(1000); round++) {
      weft_semaphore *semaphore = nullptr;
      ASSERT_OK(weft_semaphore_create(0, &semaphore));
      EXPECT_OK(Spawn(task, [=](weft_task *) { weft_semaphore_release(semaphore); }));
      EXPECT_OK(weft_semaphore_acquire(task, semaphore, kPatience));
      weft_semaphore_destroy(semaphore);
    }
  }));
}

TEST_P(Sync, AMutexExcludesTasksAndThreadsAcrossParks) {
  weft_mutex *mutex = nullptr;
  ASSERT_OK(weft_mutex_create(&mutex));
  int total = 0;
  auto add = [&](weft_task *task) {
    for (int i = 0; i < 20; i++) {
      ASSERT_OK(weft_mutex_lock(task, mutex, WEFT_FOREVER));
      int seen = total;
      if (task) {
        EXPECT_OK(weft_yield(task));
      }
      total = seen + 1;
      EXPECT_OK(weft_mutex_unlock(task, mutex));
    }
  };
  std::thread outside(add, nullptr);
  for (int i = 0; i < 9; i++) weft_future_release(Submit(add));
  Stop();
  outside.join();
  EXPECT_EQ(total, 200);
  EXPECT_OK(weft_mutex_destroy(mutex));
}

TEST_P(Sync, AMutexRefusesMisuseAndIsUnlockedWhenItsTaskEnds) {
  weft_mutex *mutex = nullptr;
  ASSERT_OK(weft_mutex_create(&mutex));
  EXPECT_FAILS(weft_mutex_unlock(nullptr, mutex), WEFT_INVALID, "mutex");
  auto stranger = [&](weft_task *task) {
    EXPECT_FAILS(weft_mutex_lock(task, mutex, WEFT_NO_WAIT), WEFT_BUSY);
    EXPECT_FAILS(weft_mutex_lock(task, mutex, kBrief), WEFT_TIMED_OUT);
    EXPECT_FAILS(weft_mutex_unlock(task, mutex), WEFT_INVALID, "mutex");
  };
  EXPECT_OK(Run([&](weft_task *task) {
    EXPECT_OK(weft_mutex_lock(task, mutex, WEFT_NO_WAIT));
    EXPECT_NE(weft_mutex_lock(task, mutex, WEFT_NO_WAIT), WEFT_OK);
    EXPECT_FAILS(weft_mutex_destroy(mutex), WEFT_INVALID);
    return Scope(task, [&](weft_task *body) { return Spawn(body, stranger); });
  }));
  EXPECT_OK(weft_mutex_lock(nullptr, mutex, WEFT_NO_WAIT));
  EXPECT_OK(Run(stranger));
  std::thread(stranger, nullptr).join();
  EXPECT_OK(weft_mutex_unlock(nullptr, mutex));
  EXPECT_OK(weft_mutex_destroy(mutex));
}

TEST_P(Sync, AChannelIsBoundedAndDrainsAfterItCloses) {
  weft_channel *channel = nullptr;
  ASSERT_OK(weft_channel_create(3, 2, &channel));
  char item[2];
  EXPECT_FAILS(weft_channel_receive(nullptr, channel, WEFT_NO_WAIT, item), WEFT_BUSY);
  EXPECT_FAILS(weft_channel_receive(nullptr, channel, kBrief, item), WEFT_TIMED_OUT);
  for (const char *sent : {"a", "b", "c"})
    EXPECT_OK(weft_channel_send(nullptr, channel, sent, WEFT_NO_WAIT));
  EXPECT_FAILS(weft_channel_send(nullptr, channel, "d", WEFT_NO_WAIT), WEFT_BUSY);
  EXPECT_FAILS(weft_channel_send(nullptr, channel, "d", kBrief), WEFT_TIMED_OUT);
  weft_channel_close(channel);
  weft_channel_close(channel);
  for (const char *sent : {"a", "b", "c"}) {
    EXPECT_OK(weft_channel_receive(nullptr, channel, WEFT_NO_WAIT, item));
    EXPECT_STREQ(item, sent);
    EXPECT_FAILS(weft_channel_send(nullptr, channel, "d", kPatience), WEFT_CLOSED);
  }
  for (weft_duration timeout : {WEFT_NO_WAIT, kPatience})
    EXPECT_FAILS(weft_channel_receive(nullptr, channel, timeout, item), WEFT_CLOSED);
  weft_channel_destroy(channel);
}

TEST_P(Sync, ClosingAChannelWakesItsSenders) {
  CountParks();
  weft_channel *channel = nullptr;
  ASSERT_OK(weft_channel_create(1, 1, &channel));
  EXPECT_OK(weft_channel_send(nullptr, channel, "a", WEFT_NO_WAIT));
  for (int i = 0; i < 5; i++)
    weft_future_release(Submit([&](weft_task *task) {
      EXPECT_FAILS(weft_channel_send(task, channel, "b", kPatience), WEFT_CLOSED);
    }));
  AwaitParked(5);
  weft_channel_close(channel);
  Stop();
  weft_channel_destroy(channel);
}

TEST_P(Sync, EveryItemSentBeforeACloseArrivesOnceAndInOrder) {
  struct Item {
    size_t sender;
    int number;
  };
  constexpr size_t kSides = 4;
  for (int round = 0; round < Scaled(20); round++) {
    weft_channel *channel = nullptr;
    ASSERT_OK(weft_channel_create(static_cast<size_t>(1 + round % 5), sizeof(Item), &channel));
    std::atomic<int> balance = 0;
    auto send = [&](weft_task *task, size_t sender) {
      for (Item item = {sender, 1};; item.number++) {
        if (weft_status status = weft_channel_send(task, channel, &item, kPatience)) return status;
        balance += item.number;
        if (item.number == 50) weft_channel_close(channel);
      }
    };
    auto receive = [&](weft_task *task) {
      int last[kSides] = {};
      for (Item item;; last[item.sender] = item.number) {
        if (weft_status status = weft_channel_receive(task, channel, kPatience, &item))
          return status;
        EXPECT_GT(item.number, last[item.sender]);
        balance -= item.number;
      }
    };
    EXPECT_OK(Run([&](weft_task *task) {
      return ForkEach(task, 2 * kSides, [&](weft_task *t, size_t index) {
        EXPECT_FAILS(index % 2 ? send(t, index / 2) : receive(t), WEFT_CLOSED);
      });
    }));
    EXPECT_EQ(balance, 0);
    weft_channel_destroy(channel);
  }
}

TEST(SyncLimits, BadSizesAreRefusedAndNullIsDestroyed) {
  weft_channel *channel = nullptr;
  EXPECT_FAILS(weft_channel_create(0, 1, &channel), WEFT_INVALID, "channel");
  EXPECT_FAILS(weft_channel_create(SIZE_MAX, 1, &channel), WEFT_INVALID, "channel");
  EXPECT_FAILS(weft_channel_create(4, SIZE_MAX / 2, &channel), WEFT_INVALID, "channel");
  weft_semaphore *semaphore = nullptr;
  EXPECT_FAILS(weft_semaphore_create(SIZE_MAX, &semaphore), WEFT_INVALID, "permits");
  weft_channel_destroy(nullptr);
  weft_semaphore_destroy(nullptr);
  EXPECT_OK(weft_mutex_destroy(nullptr));
}

}  // namespace
