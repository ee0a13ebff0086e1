// What forks, queued tasks and leases ask of the allocator.
#include <malloc.h>

#include "tests/injection/ledger.h"
#include "tests/runtime/fixture.h"

namespace {

using Footprint = RuntimeTest;

weft_status Tree(weft_task *task, int depth) {
  if (depth == 0) return WEFT_OK;
  auto half = [=](weft_task *t, auto...) { return Tree(t, depth - 1); };
  return depth % 2 ? Fork(task, half, half) : ForkEach(task, 2, half);
}

// A join that parks may need a stack, so the count is taken once the runtime has a few.
TEST_F(Footprint, AForkAllocatesNothing) {
  for (int workers : {1, 4}) {
    Start(workers);
    EXPECT_TRUE(Block([&] {
      long requests = 0;
      EXPECT_OK(Finish(Submit([&](weft_task *task) {
        requests -= ledger_read().requests;
        EXPECT_OK(Tree(task, 15));
        requests += ledger_read().requests;
      })));
      return requests == 0;
    }));
  }
}

// One that queues for a lease also has a place in the pool's line, and listens for cancellation.
TEST_F(Footprint, AQueuedTaskTakesAtMost192BytesAndTwiceThatInALine) {
  void *block = malloc(192);
  auto limit = static_cast<long>(malloc_usable_size(block));
  free(block);
  weft_pool *pool = MakePool(1);
  for (bool spawned : {false, true}) {
    for (weft_pool *needs : {static_cast<weft_pool *>(nullptr), pool}) {
      Start(1);
      EXPECT_OK(Finish(Submit([&](weft_task *task) {
        constexpr long kCount = 10'000;
        weft_options options = {.needs = needs};
        ledger before = ledger_read();
        for (int i = 0; i < kCount; i++)
          ASSERT_OK(spawned ? weft_spawn(task, Nothing, nullptr, &options)
                            : weft_submit(runtime, Nothing, nullptr, &options, nullptr));
        ledger after = ledger_read();
        EXPECT_LE((after.block_bytes - before.block_bytes) / kCount, needs ? 2 * limit : limit)
            << (spawned ? "spawned" : "submitted") << (needs ? ", needing a lease" : "");
        EXPECT_EQ(after.mapped_bytes, before.mapped_bytes);
      })));
    }
  }
  Stop();
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST_F(Footprint, AnUncontendedLeaseAllocatesNothing) {
  Start(1);
  weft_pool *pool = MakePool(2);
  EXPECT_OK(Finish(Submit([&](weft_task *task) {
    long before = ledger_read().requests;
    for (int i = 0; i < 100; i++) {
      weft_lease leases[2];
      for (weft_lease &lease : leases)
        ASSERT_OK(weft_pool_acquire(task, pool, WEFT_FOREVER, &lease));
      for (weft_lease lease : leases) EXPECT_OK(weft_lease_release(task, lease));
    }
    EXPECT_EQ(ledger_read().requests, before);
  })));
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST_F(Footprint, WaitersWhoGiveUpBehindOneWhoStaysLeaveLittleBehind) {
  Start(1);
  weft_pool *pool = MakePool(1);
  weft_lease held, lease;
  ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &held));
  weft_future *staying = Submit([](weft_task *) {}, {.needs = pool});
  long before = ledger_read().blocks;
  for (int i = 0; i < 20'000; i++)
    ASSERT_FAILS(weft_pool_acquire(nullptr, pool, 1, &lease), WEFT_TIMED_OUT);
  EXPECT_LT(ledger_read().blocks - before, 2000);
  EXPECT_OK(weft_lease_release(nullptr, held));
  EXPECT_OK(Finish(staying));
  EXPECT_OK(weft_pool_destroy(pool));
}

}  // namespace
