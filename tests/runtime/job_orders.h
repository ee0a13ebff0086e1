// Makes the jobs of one fork or fold run in place, be stolen, or wait for each other.
#ifndef WEFT_TESTS_RUNTIME_JOB_ORDERS_H_
#define WEFT_TESTS_RUNTIME_JOB_ORDERS_H_

#include <vector>

#include "tests/runtime/fixture.h"

class JobOrderTest : public SchedulerTest {
 public:
  // Each job calls this first.
  void Began(weft_task *task, size_t index) {
    runs_.at(index)++;
    if (index + 1 == runs_.size()) {
      weft_event_set(&last_began_, WEFT_OK);
    } else if (index == 0 && order_ == kLastIsStolen) {
      EXPECT_TRUE(Block([&] { return weft_event_is_set(&last_began_); }));
    } else if (index == 0 && order_ == kFirstWaits) {
      EXPECT_OK(weft_event_wait(task, &last_began_, kPatience));
    }
    if (order_ != kAllYield) return;
    EXPECT_OK(weft_yield(task));
  }

 protected:
  // Runs `body` as a task once for each order, and expects each of its `jobs` to run once.
  void InEveryOrder(size_t jobs, const std::function<void(weft_task *)> &body) {
    for (Order order : {kFree, kLastIsStolen, kFirstWaits, kAllYield}) {
      if (order == kLastIsStolen && workers() < 2) continue;
      order_ = order;
      last_began_ = {};
      runs_ = std::vector<std::atomic<int>>(jobs);
      EXPECT_OK(Run([&](weft_task *task) { body(task); }));
      for (const auto &runs : runs_) EXPECT_EQ(runs, 1) << "in order " << order;
    }
  }

 private:
  enum Order { kFree, kLastIsStolen, kFirstWaits, kAllYield };

  Order order_ = kFree;
  weft_event last_began_ = {};
  std::vector<std::atomic<int>> runs_;
};

#endif
