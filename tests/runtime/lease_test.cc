// Pools and leases with no runtime.
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "tests/runtime/fixture.h"

namespace {

TEST(Leases, EachResourceIsLentOnce) {
  int things[3];
  void *resources[] = {&things[0], &things[1], &things[2]};
  weft_pool_options options = {.size = 3, .resources = resources};
  weft_pool *pool = nullptr;
  ASSERT_OK(weft_pool_create(&options, &pool));
  resources[0] = nullptr;
  weft_lease leases[3];
  std::set<uint32_t> slots;
  for (weft_lease &lease : leases) {
    EXPECT_EQ(weft_pool_idle(pool), 3 - slots.size());
    ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &lease));
    EXPECT_EQ(lease.resource, &things[lease.slot]);
    EXPECT_TRUE(slots.insert(lease.slot).second);
  }
  EXPECT_EQ(weft_pool_size(pool), 3u);
  for (weft_lease lease : leases) {
    EXPECT_FAILS(weft_pool_destroy(pool), WEFT_INVALID, "lease");
    EXPECT_OK(weft_lease_release(nullptr, lease));
  }
  EXPECT_OK(weft_pool_destroy(pool));
}

// Up to 31 idle slots are kept as bits, and more in a stack.
TEST(Leases, RandomUseOfAnySizeLendsEverySlotOnce) {
  for (size_t size : {1u, 30u, 31u, 32u, 33u, 100u}) {
    weft_pool *pool = MakePool(size);
    std::minstd_rand random(static_cast<unsigned>(size));
    std::vector<weft_lease> leases(size);
    size_t out = 0;
    for (int round = 0; round < 20; round++) {
      weft_lease lease;
      for (; !weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &lease); out++)
        ASSERT_EQ(std::exchange(leases.at(lease.slot), lease).pool, nullptr);
      ASSERT_EQ(out, size);
      for (weft_lease &held : leases) {
        if (round < 19 && random() % 2) continue;
        EXPECT_OK(weft_lease_release(nullptr, std::exchange(held, {})));
        ASSERT_EQ(weft_pool_idle(pool), size - --out);
      }
    }
    EXPECT_OK(weft_pool_destroy(pool));
  }
}

TEST(Leases, AReleasedLeaseIsRefusedEvenWhenItsSlotIsOutAgain) {
  weft_pool *pool = MakePool(1);
  weft_lease stale, fresh;
  ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &stale));
  EXPECT_OK(weft_lease_release(nullptr, stale));
  EXPECT_FAILS(weft_lease_release(nullptr, stale), WEFT_INVALID, "released");
  EXPECT_EQ(weft_pool_idle(pool), 1u);
  ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &fresh));
  EXPECT_FALSE(weft_lease_is_held(stale));
  EXPECT_FAILS(weft_lease_release(nullptr, stale), WEFT_INVALID, "released");
  EXPECT_FAILS(weft_lease_restock(stale), WEFT_INVALID);
  EXPECT_FAILS(weft_lease_detach(&stale), WEFT_INVALID);
  EXPECT_OK(weft_lease_release(nullptr, fresh));
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST(Leases, OfTwoRacingReleasesOneSucceeds) {
  weft_pool *pool = MakePool(1);
  for (int round = 0; round < Scaled(200); round++) {
    weft_lease lease;
    ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &lease));
    std::atomic<int> successes = 0;
    auto release = [&] { successes += !weft_lease_release(nullptr, lease); };
    Race(release, release);
    ASSERT_EQ(successes, 1);
    ASSERT_EQ(weft_pool_idle(pool), 1u);
  }
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST(Leases, AZeroedLeaseIsNotHeld) {
  EXPECT_FALSE(weft_lease_is_held({}));
  EXPECT_FAILS(weft_lease_release(nullptr, {}), WEFT_INVALID);
}

TEST(Leases, ARecycledResourceStaysOutUntilItIsRestocked) {
  weft_lease lease, recycled = {};
  weft_pool_options options = {
      .size = 1,
      .recycle = [](weft_task *, weft_lease given,
                    void *kept) { *static_cast<weft_lease *>(kept) = given; },
      .arg = &recycled};
  weft_pool *pool = nullptr;
  ASSERT_OK(weft_pool_create(&options, &pool));
  ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &lease));
  EXPECT_OK(weft_lease_release(nullptr, lease));
  EXPECT_FALSE(weft_lease_is_held(lease));
  EXPECT_EQ(weft_pool_idle(pool), 0u);
  EXPECT_OK(weft_lease_restock(recycled));
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST(Leases, APoolClosedWithNoReasonSaysClosed) {
  weft_pool *pool = MakePool(1);
  weft_pool_close(pool, WEFT_OK);
  weft_lease lease;
  EXPECT_FAILS(weft_pool_acquire(nullptr, pool, WEFT_FOREVER, &lease), WEFT_CLOSED);
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST(Leases, BadPoolsAreRefused) {
  weft_pool *pool = nullptr;
  EXPECT_FAILS(weft_pool_create(nullptr, &pool), WEFT_INVALID);
  for (size_t size : {size_t{0}, size_t{WEFT_MAX_POOL_SIZE} + 1, SIZE_MAX}) {
    weft_pool_options options = {.size = size};
    EXPECT_FAILS(weft_pool_create(&options, &pool), WEFT_INVALID, "pool");
  }
  EXPECT_OK(weft_pool_destroy(nullptr));
}

TEST(Leases, AcquiringSeveralRefusesDuplicatesAndTooMany) {
  weft_pool *pools[WEFT_MAX_ACQUIRE + 1];
  weft_lease leases[WEFT_MAX_ACQUIRE + 1];
  for (weft_pool *&pool : pools) pool = MakePool(2);
  weft_pool *twice[] = {pools[0], pools[1], pools[0]};
  EXPECT_FAILS(weft_pool_acquire_all(nullptr, twice, 3, kPatience, leases), WEFT_INVALID, "pool");
  EXPECT_FAILS(weft_pool_acquire_all(nullptr, pools, WEFT_MAX_ACQUIRE + 1, kPatience, leases),
               WEFT_INVALID, "16");
  ASSERT_OK(weft_pool_acquire_all(nullptr, pools, WEFT_MAX_ACQUIRE, kPatience, leases));
  for (int i = 0; i < WEFT_MAX_ACQUIRE; i++) EXPECT_OK(weft_lease_release(nullptr, leases[i]));
  for (weft_pool *pool : pools) EXPECT_OK(weft_pool_destroy(pool));
}

}  // namespace
