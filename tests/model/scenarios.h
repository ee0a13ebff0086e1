// The programs that the checker explores. Each is small, since its runs multiply with its length.
#ifndef WEFT_TESTS_MODEL_SCENARIOS_H_
#define WEFT_TESTS_MODEL_SCENARIOS_H_

#include <weft/types.h>

WEFT__BEGIN

// containers.c
void deque_owner_and_thief_meet(void);
void deque_grows_under_thieves(void);
void queue_loses_nothing(void);

// waiting.c
void event_is_set_as_waits_expire(void);
void event_is_never_set(void);
void pool_is_contended(void);
void pool_slots_are_reused(void);
void waiter_withdraws_at_a_release(void);
void waiter_list_is_swept_while_it_is_served(void);
void pool_closes_on_waiters(void);
void semaphore_is_destroyed_by_its_taker(void);
void channel_closes_on_senders(void);
void mutex_is_unlocked_by_a_stranger(void);

// freezing.c
void frozen_in_acquire_or_release(void);
void frozen_in_withdrawal(void);
void frozen_with_a_spin_lock(void);

// scheduling.c
void forks_run_once(void);
void indices_run_once(void);
void forks_run_once_for_a_guest(void);
void forks_run_once_without_membarrier(void);
void fork_of_a_blocked_task_starts(void);
void spawn_of_a_blocked_task_starts(void);
void spawn_of_a_blocked_guest_starts(void);
void spawn_starts_without_membarrier(void);
void task_woken_by_a_blocked_task_resumes(void);
void submissions_meet_sleepers(void);
void guest_leaves_as_work_arrives(void);
void guest_leaves_as_the_runtime_ends(void);
void stream_of_submissions_blocks_its_worker(void);
void poller_is_requested_as_it_idles(void);

// joining.c
void joiner_helps_only_descendants(void);
void joiner_lends_until_its_job_ends(void);
void joiner_parks_once_its_job_has(void);
void spare_retires_between_loans(void);
void lease_passes_as_a_stranger_releases_it(void);
void stack_is_unmapped_under_readers(void);

// sharing.c
void indices_are_queued_at_a_park(void);
void runners_join_a_loop(void);
void idle_worker_is_invited_to_loops(void);
void invited_runner_parks(void);
void runners_are_queued_under_a_cap(void);
void runner_leaves_for_urgent_work(void);

// places.c
void guests_come_together(void);
void worker_indices_are_exclusive(void);
void worker_steps_aside_for_urgent_work(void);
void guest_steps_aside_for_starved_work(void);

// programs.c
void any_small_program_is_right(void);

// parking.c
void task_parks_as_it_is_woken(void);
void wait_is_granted_cancelled_and_expired(void);
void needy_task_is_cancelled_at_a_release(void);
void nested_scopes_are_cancelled(void);
void lease_is_released_as_its_owner_ends(void);
void jobs_share_their_owners_claims(void);
void fork_moves_and_blocks(void);
void shutdown_meets_a_submission(void);
void snapshot_meets_running_tasks(void);

WEFT__END

#endif
