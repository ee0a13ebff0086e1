#include "tests/runtime/typed_forks.h"

struct digit {
  char padding[3];
  short value;
};

WEFT_FORKABLE(long, one, char);
WEFT_FORKABLE(long, two, char, double);
WEFT_FORKABLE(long, three, char, double, struct digit);
WEFT_FORKABLE(long, four, char, double, struct digit, float);
WEFT_FORKABLE(long, five, char, double, struct digit, float, const int *);
WEFT_FORKABLE(long, six, char, double, struct digit, float, const int *, uint64_t);

static inline long one(weft_task *task, char a) {
  typed_job_began(task, (size_t)a - 1);
  return a;
}

static inline long two(weft_task *task, char a, double b) {
  return 10 * one(task, a) + (long)b;
}

static inline long three(weft_task *task, char a, double b, struct digit c) {
  return 10 * two(task, a, b) + c.value;
}

static inline long four(weft_task *task, char a, double b, struct digit c, float d) {
  return 10 * three(task, a, b, c) + (long)d;
}

static inline long five(weft_task *task, char a, double b, struct digit c, float d, const int *e) {
  return 10 * four(task, a, b, c, d) + *e;
}

static inline long six(weft_task *task, char a, double b, struct digit c, float d, const int *e,
                       uint64_t f) {
  return 10 * five(task, a, b, c, d, e) + (long)f;
}

void fork_digits(weft_task *task, int arity, long digits[2]) {
  const struct digit c[] = {{.value = 3}, {.value = 4}};
  const int e[] = {5, 6};
  switch (arity) {
    case 1:
      WEFT_FORK(task, (digits[0], one, 1), (digits[1], one, 2));
      break;
    case 2:
      WEFT_FORK(task, (digits[0], two, 1, 2), (digits[1], two, 2, 3));
      break;
    case 3:
      WEFT_FORK(task, (digits[0], three, 1, 2, c[0]), (digits[1], three, 2, 3, c[1]));
      break;
    case 4:
      WEFT_FORK(task, (digits[0], four, 1, 2, c[0], 4), (digits[1], four, 2, 3, c[1], 5));
      break;
    case 5:
      WEFT_FORK(task, (digits[0], five, 1, 2, c[0], 4, e), (digits[1], five, 2, 3, c[1], 5, e + 1));
      break;
    default:
      WEFT_FORK(task, (digits[0], six, 1, 2, c[0], 4, e, 6),
                (digits[1], six, 2, 3, c[1], 5, e + 1, 7));
  }
}

static size_t side_of_sum;  // its arguments have no room for this

WEFT_FORKABLE(double, sum_of, struct eight);
WEFT_FORKABLE(struct eight, reverse, struct eight);

static inline double sum_of(weft_task *task, struct eight in) {
  typed_job_began(task, side_of_sum);
  double sum = 0;
  for (int i = 0; i < 8; i++) sum += in.at[i];
  return sum;
}

static inline struct eight reverse(weft_task *task, struct eight in) {
  typed_job_began(task, 1 - side_of_sum);
  struct eight out;
  for (int i = 0; i < 8; i++) out.at[i] = in.at[7 - i];
  return out;
}

void fork_sum_and_reverse(weft_task *task, size_t side, struct eight in, double *sum,
                          struct eight *reversed) {
  side_of_sum = side;
  if (side == 0) {
    WEFT_FORK(task, (*sum, sum_of, in), (*reversed, reverse, in));
  } else {
    WEFT_FORK(task, (*reversed, reverse, in), (*sum, sum_of, in));
  }
}

WEFT_FORKABLE(int, echo, size_t, int);

static inline int echo(weft_task *task, size_t side, int value) {
  typed_job_began(task, side);
  return value;
}

void fork_increments(weft_task *task, int *counter, int seen[2]) {
  WEFT_FORK(task, (seen[0], echo, 0, ++*counter), (seen[1], echo, 1, ++*counter));
}

WEFT_FORKABLE(weft_status, keep_lease, size_t, weft_pool *, weft_status);

static inline weft_status keep_lease(weft_task *task, size_t side, weft_pool *pool,
                                     weft_status status) {
  typed_job_began(task, side);
  weft_lease lease;
  WEFT_TRY(weft_pool_acquire(task, pool, WEFT_NO_WAIT, &lease));
  return status;
}

void fork_leases(weft_task *task, weft_pool *const pools[2], weft_status statuses[2]) {
  WEFT_FORK(task, (statuses[0], keep_lease, 0, pools[0], statuses[0]),
            (statuses[1], keep_lease, 1, pools[1], statuses[1]));
}

static struct text append(struct text left, struct text right) {
  return (struct text){left.hash * right.scale + right.hash, left.scale * right.scale};
}

WEFT_FOLDABLE(struct text, letter, append, uint64_t);

static inline struct text letter(weft_task *task, size_t index, uint64_t offset) {
  typed_job_began(task, index);
  return (struct text){index + offset, 31};
}

struct text fold_text(weft_task *task, size_t count, struct text start, uint64_t offset) {
  WEFT_FOLD(task, count, (start, letter, offset));
  return start;
}

static double add_doubles(double left, double right) {
  return left + right;
}

WEFT_FOLDABLE(double, term, add_doubles, char, double, struct digit, float, const int *, uint64_t);

static inline double term(weft_task *task, size_t index, char a, double b, struct digit c, float d,
                          const int *e, uint64_t f) {
  typed_job_began(task, index);
  return ((double)index + 0.5) *
         (1e5 * a + 1e4 * b + 1e3 * c.value + 1e2 * d + 10 * *e + (double)f);
}

double fold_six_arguments(weft_task *task, size_t count) {
  const struct digit c = {.value = 3};
  const int e = 5;
  double sum = 0;
  WEFT_FOLD(task, count, (sum, term, 1, 2, c, 4, &e, 6));
  return sum;
}

static size_t add_sizes(size_t left, size_t right) {
  return left + right;
}

WEFT_FORKABLE(size_t, leaves, int);
WEFT_FOLDABLE(size_t, childs_leaves, add_sizes, int);

static inline size_t leaves(weft_task *task, int depth) {
  size_t first = 0, second = 0;
  if (depth == 0) {
    typed_job_began(task, 0);
    return 1;
  }
  if (depth % 2) {
    WEFT_FORK(task, (first, leaves, depth - 1), (second, leaves, depth - 1));
  } else {
    WEFT_FOLD(task, 3, (first, childs_leaves, depth - 1));
  }
  return first + second;
}

static inline size_t childs_leaves(weft_task *task, size_t index, int depth) {
  (void)index;
  return leaves(task, depth);
}

size_t count_leaves(weft_task *task, int depth) {
  return leaves(task, depth);
}
