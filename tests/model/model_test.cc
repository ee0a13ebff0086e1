// WEFT_MODEL_DEEPER=N allows N more deviations, WEFT_MODEL_SAMPLES sets the number of random runs,
// and WEFT_MODEL_SEED the seed of the first.
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/model/checker/explore.h"
#include "tests/model/scenarios.h"

namespace {

long Setting(const char *name, long fallback) {
  const char *text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is one thread
  return text ? std::strtol(text, nullptr, 10) : fallback;
}

struct Scenario {
  const char *name;
  void (*run)();
  int deviations;
};

#define SCENARIO(name, deviations) \
  Scenario {                       \
    #name, name, deviations        \
  }

class Model : public testing::TestWithParam<Scenario> {};

TEST_P(Model, NoRunFails) {
  model_search search = {
      .deviations = GetParam().deviations + static_cast<int>(Setting("WEFT_MODEL_DEEPER", 0)),
      .samples = Setting("WEFT_MODEL_SAMPLES", 1000),
      .seed = static_cast<uint64_t>(Setting("WEFT_MODEL_SEED", 0))};
  EXPECT_EXIT(model_explore(GetParam().run, search), testing::ExitedWithCode(0), "");
}

const Scenario kScenarios[] = {
    SCENARIO(deque_owner_and_thief_meet, 4),
    SCENARIO(deque_grows_under_thieves, 3),
    SCENARIO(queue_loses_nothing, 4),
    SCENARIO(event_is_set_as_waits_expire, 2),
    SCENARIO(event_is_never_set, 3),
    SCENARIO(pool_is_contended, 2),
    SCENARIO(pool_slots_are_reused, 2),
    SCENARIO(waiter_withdraws_at_a_release, 2),
    SCENARIO(waiter_list_is_swept_while_it_is_served, 2),
    SCENARIO(pool_closes_on_waiters, 2),
    SCENARIO(semaphore_is_destroyed_by_its_taker, 2),
    SCENARIO(channel_closes_on_senders, 2),
    SCENARIO(mutex_is_unlocked_by_a_stranger, 1),
    SCENARIO(frozen_in_acquire_or_release, 2),
    SCENARIO(frozen_in_withdrawal, 2),
    SCENARIO(forks_run_once, 1),
    SCENARIO(indices_run_once, 1),
    SCENARIO(forks_run_once_for_a_guest, 1),
    SCENARIO(forks_run_once_without_membarrier, 1),
    SCENARIO(fork_of_a_blocked_task_starts, 1),
    SCENARIO(spawn_of_a_blocked_task_starts, 1),
    SCENARIO(spawn_of_a_blocked_guest_starts, 1),
    SCENARIO(spawn_starts_without_membarrier, 1),
    SCENARIO(task_woken_by_a_blocked_task_resumes, 1),
    SCENARIO(submissions_meet_sleepers, 1),
    SCENARIO(guest_leaves_as_work_arrives, 1),
    SCENARIO(guest_leaves_as_the_runtime_ends, 1),
    SCENARIO(stream_of_submissions_blocks_its_worker, 1),
    SCENARIO(poller_is_requested_as_it_idles, 1),
    SCENARIO(joiner_helps_only_descendants, 1),
    SCENARIO(joiner_lends_until_its_job_ends, 1),
    SCENARIO(joiner_parks_once_its_job_has, 1),
    SCENARIO(spare_retires_between_loans, 1),
    SCENARIO(lease_passes_as_a_stranger_releases_it, 1),
    SCENARIO(stack_is_unmapped_under_readers, 1),
    SCENARIO(indices_are_queued_at_a_park, 1),
    SCENARIO(runners_join_a_loop, 1),
    SCENARIO(idle_worker_is_invited_to_loops, 1),
    SCENARIO(invited_runner_parks, 1),
    SCENARIO(runners_are_queued_under_a_cap, 1),
    SCENARIO(runner_leaves_for_urgent_work, 1),
    SCENARIO(guests_come_together, 1),
    SCENARIO(worker_indices_are_exclusive, 1),
    SCENARIO(worker_steps_aside_for_urgent_work, 1),
    SCENARIO(guest_steps_aside_for_starved_work, 1),
    SCENARIO(any_small_program_is_right, 1),
    SCENARIO(task_parks_as_it_is_woken, 1),
    SCENARIO(wait_is_granted_cancelled_and_expired, 1),
    SCENARIO(needy_task_is_cancelled_at_a_release, 1),
    SCENARIO(nested_scopes_are_cancelled, 1),
    SCENARIO(lease_is_released_as_its_owner_ends, 1),
    SCENARIO(jobs_share_their_owners_claims, 1),
    SCENARIO(fork_moves_and_blocks, 1),
    SCENARIO(shutdown_meets_a_submission, 1),
    SCENARIO(snapshot_meets_running_tasks, 1),
};

constexpr auto kName = [](const auto &tested) { return tested.param.name; };
INSTANTIATE_TEST_SUITE_P(Shipped, Model, testing::ValuesIn(kScenarios), kName);

struct Planted {
  const char *name;
  void (*scenario)();
  model_bug bug;
};

class Bug : public testing::TestWithParam<Planted> {};

TEST_P(Bug, IsCaught) {
  model_search search = {.deviations = 1, .samples = 200'000, .bug = GetParam().bug};
  EXPECT_EXIT(model_explore(GetParam().scenario, search), testing::ExitedWithCode(1),
              ": (data race|use of freed|second free|leak|hang|crash|not lock-free|false)");
}

const Planted kPlanted[] = {
    {"PopDropsItsFence", deque_owner_and_thief_meet, {MODEL_RELAXED, "weft__deque_pop", "SWAP"}},
    {"PopTakesTheLastItemUnchecked",
     deque_owner_and_thief_meet,
     {MODEL_BLIND, "weft__deque_pop", "CAS"}},
    {"PushDoesNotRelease",
     deque_owner_and_thief_meet,
     {MODEL_RELAXED, "weft__deque_push", "STORE &deque->bottom"}},
    {"ThiefReadsAStaleBottom",
     deque_owner_and_thief_meet,
     {MODEL_RELAXED, "weft__deque_steal", "LOAD &deque->bottom"}},
    {"GrowthDoesNotRelease", deque_grows_under_thieves, {MODEL_RELAXED, "grow", "STORE"}},
    {"QueueOverwritesItsOutbox", queue_loses_nothing, {MODEL_BLIND, "put_back", "CAS"}},
    {"SeizureDropsItsBarrier", forks_run_once, {MODEL_NO_BARRIER}},
    {"ForkDoesNotRelease", forks_run_once, {MODEL_RELAXED, "weft__push", "STORE"}},
    {"JoinIgnoresItsFlags", forks_run_once, {MODEL_SKIPPED, "weft__is_flagged", "LOAD"}},
    {"SeizureMissesAClaim", indices_run_once, {MODEL_NO_BARRIER}},
    {"SleeperDropsItsBarrier", spawn_of_a_blocked_task_starts, {MODEL_NO_BARRIER}},
    {"SleeperRequestsNoAnnouncements",
     spawn_of_a_blocked_task_starts,
     {MODEL_SKIPPED, "weft__request", "OR &worker->requests"}},
    {"SleeperOverlooksPrivateForks",
     fork_of_a_blocked_task_starts,
     {MODEL_SKIPPED, "weft__running_on", "LOAD"}},
    {"SleeperOverlooksAWokenTask",
     task_woken_by_a_blocked_task_resumes,
     {MODEL_SKIPPED, "weft_group_has_work", "LOAD &worker->next"}},
    {"WakerReadsAStaleIdleCount",
     submissions_meet_sleepers,
     {MODEL_RELAXED, "weft__notify", "LOAD"}},
    {"DestroyOverlooksTheGuest",
     guest_leaves_as_the_runtime_ends,
     {MODEL_SKIPPED, "weft__group_stop", "LOAD"}},
    {"PublishingLeavesNoFlag", forks_run_once, {MODEL_SKIPPED, "make_public", "OR"}},
    {"ThiefIgnoresTheLock", forks_run_once, {MODEL_ZERO, "try_lock", "SWAP"}},
    {"StolenJobIsRetracted", forks_run_once, {MODEL_SKIPPED, "take", "STORE"}},
    {"SplitIsSettledTwice", indices_run_once, {MODEL_BLIND, "settle_split", "CAS"}},
    {"QueuedIndicesAreNotSplit",
     indices_are_queued_at_a_park,
     {MODEL_SKIPPED, "settle_split", "CAS"}},
    {"RunnerIsNotCounted", runners_join_a_loop, {MODEL_SKIPPED, "take", "ADD"}},
    {"InvitationIsNeverTakenAway",
     idle_worker_is_invited_to_loops,
     {MODEL_SKIPPED, "weft__invitation_close", "CAS"}},
    {"CallerOverlooksInvitedRunners",
     idle_worker_is_invited_to_loops,
     {MODEL_SKIPPED, "word_of", "LOAD"}},
    {"InvitedRunnerIsNotCounted",
     invited_runner_parks,
     {MODEL_SKIPPED, "weft__invitation_count", "ADD"}},
    {"QueuedRunnerIsNotCounted",
     runners_are_queued_under_a_cap,
     {MODEL_SKIPPED, "weft__queue_runner", "ADD"}},
    {"RunnersIgnoreTheCap", runners_are_queued_under_a_cap, {MODEL_SKIPPED, "runners_of", "LOAD"}},
    {"JoinerDoesNotAcquire", joiner_helps_only_descendants, {MODEL_RELAXED, "progress_of", "LOAD"}},
    {"JoinerBlocksUnannounced", joiner_lends_until_its_job_ends, {MODEL_SKIPPED, "block", "OR"}},
    {"ParkDoesNotWakeTheJoiner", joiner_parks_once_its_job_has, {MODEL_ZERO, "note_wait", "OR"}},
    {"JoinerParksUnannounced", joiner_parks_once_its_job_has, {MODEL_SKIPPED, "enlist", "OR"}},
    {"LenderTakesNoPlaceBack",
     joiner_lends_until_its_job_ends,
     {MODEL_SKIPPED, "weft__take_place", "ADD"}},
    {"RetiredSpareStandsIn",
     spare_retires_between_loans,
     {MODEL_SKIPPED, "weft__take_unneeded", "CAS"}},
    {"SpareNeverRetires", spare_retires_between_loans, {MODEL_SKIPPED, "weft__reclaim", "ADD"}},
    {"LeaseKeepsItsOldOwner",
     lease_passes_as_a_stranger_releases_it,
     {MODEL_SKIPPED, "change_owner", "CAS"}},
    {"ClaimsAreLostOnTheWay",
     lease_passes_as_a_stranger_releases_it,
     {MODEL_SKIPPED, "weft__claims_send", "CAS"}},
    {"UnmappingIgnoresReaders",
     stack_is_unmapped_under_readers,
     {MODEL_ZERO, "weft__await_readers", "ADD"}},
    {"GuestsShareARecord", guests_come_together, {MODEL_BLIND, "try_occupy", "CAS"}},
    {"GuestLeavesWithoutReleasing",
     guests_come_together,
     {MODEL_RELAXED, "weft__worker_vacate", "STORE"}},
    {"IndexIsTakenTwice", worker_indices_are_exclusive, {MODEL_ZERO, "try_take", "SWAP"}},
    {"IndexIsFreedWithoutReleasing",
     worker_indices_are_exclusive,
     {MODEL_RELAXED, "weft__index_release", "STORE"}},
    {"WorkerIsRecalledTwice",
     worker_steps_aside_for_urgent_work,
     {MODEL_BLIND, "end_aside", "CAS"}},
    {"YieldIsIgnored",
     worker_steps_aside_for_urgent_work,
     {MODEL_ZERO, "weft__forks_answer", "AND"}},
    {"TickIsReadStale",
     worker_steps_aside_for_urgent_work,
     {MODEL_RELAXED, "keep_ticking", "LOAD"}},
    {"TicksStop", guest_steps_aside_for_starved_work, {MODEL_SKIPPED, "keep_ticking", "CAS"}},
    {"ParkSkipsItsRecheck",
     task_parks_as_it_is_woken,
     {MODEL_BLIND, "weft__waiter_try_park", "CAS"}},
    {"BlockSkipsItsRecheck", pool_is_contended, {MODEL_BLIND, "weft__waiter_block", "CAS"}},
    {"WaiterDoesNotAcquire", pool_is_contended, {MODEL_RELAXED, "weft__waiter_signals", "LOAD"}},
    {"EventForgetsALateAlarm", event_is_set_as_waits_expire, {MODEL_BLIND, "add_list", "CAS"}},
    {"SemaSkipsItsRecheck", pool_is_contended, {MODEL_BLIND, "update", "CAS"}},
    {"CellIsWonTwice", waiter_withdraws_at_a_release, {MODEL_BLIND, "weft__cell_win", "CAS"}},
    {"WaiterListIsReadWithoutAcquiring", pool_is_contended, {MODEL_RELAXED, "follow", "LOAD"}},
    {"TwoThreadsTidyAtOnce",
     waiter_list_is_swept_while_it_is_served,
     {MODEL_SKIPPED, "tidy", "SWAP"}},
    {"LeaseIsReleasedTwice", lease_is_released_as_its_owner_ends, {MODEL_BLIND, "win", "CAS"}},
    {"LockIsHeldByAFrozenThread", frozen_with_a_spin_lock, {}},
};

INSTANTIATE_TEST_SUITE_P(Planted, Bug, testing::ValuesIn(kPlanted), kName);

}  // namespace
