// What docs/tasks.md says of WEFT_FORK and WEFT_FOLD.
#include <string>

#include "tests/runtime/job_orders.h"
#include "tests/runtime/typed_forks.h"

namespace {

std::function<void(weft_task *, size_t)> on_job;

class TypedForks : public JobOrderTest {
 protected:
  TypedForks() {
    on_job = [this](weft_task *task, size_t index) { Began(task, index); };
  }
};
AT_EVERY_WORKER_COUNT(TypedForks);

TEST_P(TypedForks, OneToSixArgumentsOfMixedTypesArrive) {
  for (size_t arity = 1; arity <= 6; arity++) {
    InEveryOrder(2, [&](weft_task *task) {
      long digits[2] = {};
      fork_digits(task, static_cast<int>(arity), digits);
      EXPECT_EQ(std::to_string(digits[0]), std::string("123456", arity));
      EXPECT_EQ(std::to_string(digits[1]), std::string("234567", arity));
    });
  }
}

TEST_P(TypedForks, SidesDifferAndPassSixtyFourBytesEachWay) {
  const eight in = {{0.25, 0.5, 1, 2, 4, 8, 16, 32}};
  for (size_t side : {0u, 1u}) {
    InEveryOrder(2, [&](weft_task *task) {
      eight reversed = {};
      double sum = 0;
      fork_sum_and_reverse(task, side, in, &sum, &reversed);
      EXPECT_EQ(sum, 63.75);
      for (int i = 0; i < 8; i++) EXPECT_EQ(reversed.at[i], in.at[7 - i]);
    });
  }
}

TEST_P(TypedForks, EachArgumentIsEvaluatedOnceAndNullIsTheCurrentTask) {
  InEveryOrder(2, [&](weft_task *) {
    int counter = 0, seen[2] = {};
    fork_increments(nullptr, &counter, seen);
    EXPECT_EQ(counter, 2);
    EXPECT_EQ(seen[0] * seen[1], 2);
  });
}

TEST_P(TypedForks, AnErrorIsAResultAndReleasesOnlyThatJobsLeases) {
  weft_pool *const pools[] = {MakePool(1), MakePool(1)};
  for (weft_status left : {weft_status{}, &kFirstError}) {
    for (weft_status right : {weft_status{}, &kSecondError}) {
      InEveryOrder(2, [&](weft_task *task) {
        weft_status statuses[] = {left, right};
        fork_leases(task, pools, statuses);
        EXPECT_EQ(statuses[0], left);
        EXPECT_EQ(statuses[1], right);
        EXPECT_EQ(weft_pool_idle(pools[0]), left ? 1u : 0u);
        EXPECT_EQ(weft_pool_idle(pools[1]), right ? 1u : 0u);
        EXPECT_OK(weft_cancelled(task));
      });
    }
  }
  for (weft_pool *pool : pools) EXPECT_OK(weft_pool_destroy(pool));
}

TEST_P(TypedForks, AFoldCombinesItsFirstValueAndItsResultsInOrder) {
  for (size_t count : {0u, 1u, 2u, 3u, 17u, 1000u}) {
    uint64_t expected = 9;
    for (size_t i = 0; i < count; i++) expected = 31 * expected + i + 5;
    InEveryOrder(count, [&](weft_task *task) {
      EXPECT_EQ(fold_text(task, count, {9, 31}, 5).hash, expected) << count;
    });
  }
}

TEST_P(TypedForks, AFoldPassesSixArgumentsToEachJob) {
  InEveryOrder(100,
               [](weft_task *task) { EXPECT_EQ(fold_six_arguments(task, 100), 123456 * 5e3); });
}

TEST_P(TypedForks, ForksAndFoldsNestWhileSomeLeavesWait) {
  std::atomic<size_t> leaves = 0;
  on_job = [&](weft_task *task, size_t) {
    if (++leaves % 97) return;
    EXPECT_OK(weft_sleep(task, WEFT_MICROSECOND));
  };
  EXPECT_OK(Run([](weft_task *task) { EXPECT_EQ(count_leaves(task, 10), 7776u); }));
  EXPECT_EQ(leaves, 7776u);
}

}  // namespace

void typed_job_began(weft_task *task, size_t index) {
  on_job(task, index);
}
