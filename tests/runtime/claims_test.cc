// What a task's earlier leases cost its later scopes and forks.
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/scheduler/fiber.h"
#include "tests/runtime/pairs.h"

namespace {

using ManyLeases = RuntimeTest;

// The claims that the task has or once had are made unreadable, but for a page at each end, so any
// walk over them faults.
TEST_F(ManyLeases, AreNotLookedAtByLaterScopesAndForks) {
  constexpr size_t kCount = 20'000;
  Start(1);
  weft_pool *pool = MakePool(kCount + 2);
  auto fail_holding = [&](weft_task *task, size_t) {
    weft_lease lease;
    EXPECT_OK(weft_pool_acquire(task, pool, WEFT_NO_WAIT, &lease));
    return &kFirstError;
  };
  EXPECT_OK(Run([&](weft_task *task) {
    std::vector<weft_lease> leases(kCount);
    for (weft_lease &lease : leases) EXPECT_OK(weft_pool_acquire(task, pool, WEFT_NO_WAIT, &lease));
    const weft__claims &claims = weft__fiber_of(task)->claims;
    auto page = static_cast<uintptr_t>(getpagesize());
    uintptr_t begin = (reinterpret_cast<uintptr_t>(claims.at) / page + 2) * page;
    size_t bytes = (kCount * sizeof *claims.at / page - 4) * page;
    auto try_every_way = [&] {
      ASSERT_EQ(mprotect(reinterpret_cast<void *>(begin), bytes, PROT_NONE), 0);
      ForEachWay(CAN_FAIL, [&](const way &way) {
        EXPECT_OK(Pair(way, task, [](auto...) {}));
        EXPECT_EQ(Pair(way, task, fail_holding), &kFirstError);
      });
      ASSERT_EQ(mprotect(reinterpret_cast<void *>(begin), bytes, PROT_READ | PROT_WRITE), 0);
    };
    try_every_way();
    for (const weft_lease &lease : leases) EXPECT_OK(weft_lease_release(task, lease));
    EXPECT_EQ(claims.count, 0);
    try_every_way();
  }));
  EXPECT_OK(weft_pool_destroy(pool));
}

}  // namespace
