// WEFT_FORK and WEFT_FOLD as a C compiler sees them. Each function makes one fork or fold.
#ifndef WEFT_TESTS_RUNTIME_TYPED_FORKS_H_
#define WEFT_TESTS_RUNTIME_TYPED_FORKS_H_

#include <weft/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

// The test defines it. Every job calls it first, with its index, or with 0 on the left and 1 on the
// right.
void typed_job_began(weft_task *task, size_t index);

// Both sides take `arity` arguments of mixed types, and return them as decimal digits. The left's
// count up from 1, and the right's from 2.
void fork_digits(weft_task *task, int arity, long digits[2]);

// The largest argument and result.
struct eight {
  double at[8];
};

// The job on this side sums `in`, and the other reverses it.
void fork_sum_and_reverse(weft_task *task, size_t side, struct eight in, double *sum,
                          struct eight *reversed);

// Each side's argument is `++*counter`, which it returns.
void fork_increments(weft_task *task, int *counter, int seen[2]);

// Each side leases from its pool, keeps the lease, and returns its status.
void fork_leases(weft_task *task, weft_pool *const pools[2], weft_status statuses[2]);

// A number in base 31 and its count of digits as a power, both modulo 2^64.
struct text {
  uint64_t hash, scale;
};

// Appends the digit `index + offset` for each index, which is associative but not commutative.
struct text fold_text(weft_task *task, size_t count, struct text start, uint64_t offset);

// Sums `index + 0.5` times the digits 123456, which are six arguments.
double fold_six_arguments(weft_task *task, size_t count);

// Counts the leaves of a tree whose levels alternate between forks and three-way folds. Only leaves
// call typed_job_began, with 0.
size_t count_leaves(weft_task *task, int depth);

#ifdef __cplusplus
}
#endif

#endif
