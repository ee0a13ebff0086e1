// The ways of ways.h, with lambdas.
#ifndef WEFT_TESTS_RUNTIME_PAIRS_H_
#define WEFT_TESTS_RUNTIME_PAIRS_H_

#include "tests/runtime/fixture.h"
#include "tests/runtime/ways.h"

template <class F>
weft_status Pair(const way &way, weft_task *task, F f) {
  return way.run(task, Call<F, size_t>, &f);
}

// Calls `leaf(task)` 2^depth times, through pairs of pairs.
template <class F>
weft_status Tree(const way &way, weft_task *task, int depth, F &leaf) {
  if (depth == 0) return Invoke(leaf, task);
  return Pair(way, task, [&](weft_task *t, size_t) { return Tree(way, t, depth - 1, leaf); });
}

// Calls `test` with each way that has all of `traits`, until one fails.
inline void ForEachWay(int traits, const std::function<void(const way &)> &test) {
  for (const way &way : ways) {
    if ((way.traits & traits) != traits || testing::Test::HasFailure()) continue;
    SCOPED_TRACE(way.name);
    test(way);
  }
}

// How one call of a pair waits for the other, which decides how the second gets to run.
enum class Meeting { kParked, kStolen };

inline void Meet(weft_task *task, Meeting meeting, const std::function<bool()> &condition) {
  if (meeting == Meeting::kParked) return Await(task, condition);
  EXPECT_TRUE(Block(condition));
}

inline std::vector<Meeting> MeetingsAt(int workers) {
  if (workers < 2) return {Meeting::kParked};
  return {Meeting::kParked, Meeting::kStolen};
}

// A pool of one and a mutex, which a test must leave free.
class HoldingTest : public SchedulerTest {
 protected:
  void SetUp() override {
    SchedulerTest::SetUp();
    ASSERT_OK(weft_mutex_create(&mutex));
  }

  void TearDown() override {
    SchedulerTest::TearDown();
    EXPECT_OK(weft_mutex_destroy(mutex));
    EXPECT_OK(weft_pool_destroy(pool));
  }

  weft_pool *pool = MakePool(1);
  weft_mutex *mutex = nullptr;
};

#endif
