// What WEFT_FORKABLE and WEFT_FOLDABLE expand to, and the jobs of the plain calls in <weft/fork.h>.
// Nothing here is for users.
#ifndef WEFT_INTERNAL_JOB_TYPES_H_
#define WEFT_INTERNAL_JOB_TYPES_H_

#include <assert.h>
#include <weft/internal/job.h>

// M(type, name) for each of up to six types, with SEPARATOR() between.
#define WEFT__EACH(M, S, ...)                                                               \
  WEFT__SEVENTH(__VA_ARGS__, WEFT__6, WEFT__5, WEFT__4, WEFT__3, WEFT__2, WEFT__1, ~)(M, S, \
                                                                                      __VA_ARGS__)
#define WEFT__SEVENTH(a, b, c, d, e, f, seventh, ...) seventh
#define WEFT__1(M, S, type) M(type, weft__1)
#define WEFT__2(M, S, type, ...) M(type, weft__2) S() WEFT__1(M, S, __VA_ARGS__)
#define WEFT__3(M, S, type, ...) M(type, weft__3) S() WEFT__2(M, S, __VA_ARGS__)
#define WEFT__4(M, S, type, ...) M(type, weft__4) S() WEFT__3(M, S, __VA_ARGS__)
#define WEFT__5(M, S, type, ...) M(type, weft__5) S() WEFT__4(M, S, __VA_ARGS__)
#define WEFT__6(M, S, type, ...) M(type, weft__6) S() WEFT__5(M, S, __VA_ARGS__)
#define WEFT__COMMA() ,
#define WEFT__SEMICOLON() ;
#define WEFT__DECLARED(type, name) __typeof__(type) name
#define WEFT__NAMED(type, name) name
#define WEFT__FIELD(type, name) weft__args->name

#ifdef __cplusplus
template <class T>
WEFT__INLINE weft_status weft__failure(const T &) {
  return WEFT_OK;
}
WEFT__INLINE weft_status weft__failure(weft_status result) {
  return result ? &weft__job_failed : WEFT_OK;
}
#define WEFT__FAILURE(result) weft__failure(result)
#define WEFT__IS_PLAIN(type) __is_trivially_copyable(type)
#define WEFT__IS_STATUS(type) __is_same(type, weft_status)
#else
#define WEFT__FAILURE(result) \
  (_Generic((result), weft_status: (result), default: 0) ? &weft__job_failed : WEFT_OK)
#define WEFT__IS_PLAIN(type) 1
#define WEFT__IS_STATUS(type) __builtin_types_compatible_p(type, weft_status)
#endif

// Names the types of a function's arguments and result. weft__pack_ makes a record of the
// arguments, and weft__call_ calls the function with `first` and then those.
#define WEFT__BINDING(R, name, first, ...)                                                       \
  typedef __typeof__(R) weft__result_##name;                                                     \
  struct __attribute__((may_alias)) weft__args_##name {                                          \
    WEFT__EACH(WEFT__DECLARED, WEFT__SEMICOLON, __VA_ARGS__);                                    \
  };                                                                                             \
  WEFT__INLINE struct weft__args_##name weft__pack_##name(                                       \
      WEFT__EACH(WEFT__DECLARED, WEFT__COMMA, __VA_ARGS__)) {                                    \
    struct weft__args_##name weft__args = {WEFT__EACH(WEFT__NAMED, WEFT__COMMA, __VA_ARGS__)};   \
    return weft__args;                                                                           \
  }                                                                                              \
  WEFT__INLINE weft_status weft__call_##name(weft_task *weft__task, const void *weft__from,      \
                                             size_t weft__index, void *weft__to) {               \
    (void)weft__index;                                                                           \
    const struct weft__args_##name *weft__args = (const struct weft__args_##name *)weft__from;   \
    weft__result_##name weft__result =                                                           \
        name(first(weft__task, weft__index), WEFT__EACH(WEFT__FIELD, WEFT__COMMA, __VA_ARGS__)); \
    *(weft__result_##name *)weft__to = weft__result;                                             \
    return WEFT__FAILURE(weft__result);                                                          \
  }                                                                                              \
  static_assert(sizeof(struct weft__args_##name) <= WEFT__JOB_BYTES &&                           \
                    sizeof(R) <= WEFT__JOB_BYTES && WEFT__IS_PLAIN(struct weft__args_##name) &&  \
                    WEFT__IS_PLAIN(R),                                                           \
                "a job's arguments, and its result, are copied as at most 64 bytes")
#define WEFT__TASK_ALONE(task, index) task
#define WEFT__TASK_AND_INDEX(task, index) task, index

#define WEFT__FORKABLE(R, name, ...)                                                        \
  static inline __typeof__(R) name(weft_task *, __VA_ARGS__);                               \
  WEFT__BINDING(R, name, WEFT__TASK_ALONE, __VA_ARGS__);                                    \
  __attribute__((unused)) static inline weft_status weft__job_##name(weft_task *weft__task, \
                                                                     void *weft__data) {    \
    return weft__call_##name(weft__task, weft__data, 0, weft__data);                        \
  }                                                                                         \
  struct weft__args_##name

#define WEFT__FOLDABLE(R, name, combine, ...)                                       \
  static inline __typeof__(R) name(weft_task *, size_t, __VA_ARGS__);               \
  WEFT__BINDING(R, name, WEFT__TASK_AND_INDEX, __VA_ARGS__);                        \
  static inline void weft__combine_##name(const void *weft__args, void *weft__left, \
                                          const void *weft__right) {                \
    (void)weft__args;                                                               \
    weft__result_##name *weft__sum = (weft__result_##name *)weft__left;             \
    *weft__sum = combine(*weft__sum, *(const weft__result_##name *)weft__right);    \
  }                                                                                 \
  WEFT__FOLD_TYPE(name);                                                            \
  static_assert(!WEFT__IS_STATUS(R), "for jobs that can fail, use weft_fork_each")

// The table is inside a function, so that an unoptimized file which folds nothing links without
// Weft.
#define WEFT__FOLD_TYPE(name)                                                               \
  static inline weft_status weft__rest_##name(weft_task *weft__task, void *weft__data);     \
  WEFT__INLINE const struct weft__fold_type *weft__fold_##name(void) {                      \
    static const struct weft__fold_type weft__type = {weft__rest_##name, weft__call_##name, \
                                                      weft__combine_##name};                \
    return &weft__type;                                                                     \
  }                                                                                         \
  static inline weft_status weft__rest_##name(weft_task *weft__task, void *weft__data) {    \
    return weft__run_rest(weft__task, weft__data, weft__fold_##name());                     \
  }                                                                                         \
  struct weft__args_##name

// The parts of `(result, name, arguments...)`.
#define WEFT__RESULT(result, name, ...) (result)
#define WEFT__RESULT_TYPE(result, name, ...) weft__result_##name
#define WEFT__ARGS_TYPE(result, name, ...) struct weft__args_##name
#define WEFT__ARGS(result, name, ...) weft__pack_##name(__VA_ARGS__)
#define WEFT__CALL(result, name, ...) weft__call_##name
#define WEFT__JOB(result, name, ...) weft__job_##name
#define WEFT__FOLD_OF(result, name, ...) (*weft__fold_##name())
#define WEFT__COMBINE(result, name, ...) weft__combine_##name

#define WEFT__FORK_VALUES(task, left, right)                                                   \
  do {                                                                                         \
    WEFT__ARGS_TYPE left weft__left = WEFT__ARGS left;                                         \
    WEFT__ARGS_TYPE right weft__right = WEFT__ARGS right;                                      \
    WEFT__RESULT_TYPE left weft__first;                                                        \
    WEFT__RESULT_TYPE right weft__second;                                                      \
    weft_status weft__status;                                                                  \
    WEFT__FORK(weft__status, task, WEFT__CALL left, weft__left, weft__first, WEFT__CALL right, \
               weft__right, weft__second, WEFT__JOB right, true);                              \
    WEFT__RESULT left = weft__first;                                                           \
    WEFT__RESULT right = weft__second;                                                         \
  } while (0)

#define WEFT__FOLD_VALUES(task, count, each)                                               \
  do {                                                                                     \
    weft_task *const weft__task = (task);                                                  \
    const size_t weft__count = (count);                                                    \
    WEFT__ARGS_TYPE each weft__args = WEFT__ARGS each;                                     \
    WEFT__RESULT_TYPE each weft__sum = WEFT__RESULT each;                                  \
    WEFT__RESULT_TYPE each weft__term;                                                     \
    weft_status weft__status;                                                              \
    WEFT__FOLD(weft__status, weft__task, weft__count, WEFT__FOLD_OF each, WEFT__CALL each, \
               WEFT__COMBINE each, weft__args, weft__term, weft__sum);                     \
    if (WEFT__RARELY(weft__status)) weft__fail_scope(weft__task, weft__status);            \
    WEFT__RESULT each = weft__sum;                                                         \
  } while (0)

// The jobs of weft_fork_join.
struct weft__args__plain {
  weft_fn fn;
  void *arg;
};

WEFT__INLINE weft_status weft__call__plain(weft_task *task, const void *from, size_t index,
                                           void *result) {
  (void)index, (void)result;
  const struct weft__args__plain *args = (const struct weft__args__plain *)from;
  return args->fn(task, args->arg);
}

static inline weft_status weft__job__plain(weft_task *task, void *data) {
  return weft__call__plain(task, data, 0, data);
}

// Those of weft_fork_each.
struct weft__args__indexed {
  weft_status (*fn)(weft_task *task, void *arg, size_t index);
  void *arg;
};

WEFT__INLINE weft_status weft__call__indexed(weft_task *task, const void *from, size_t index,
                                             void *result) {
  (void)result;
  const struct weft__args__indexed *args = (const struct weft__args__indexed *)from;
  return args->fn(task, args->arg, index);
}

static inline void weft__combine__indexed(const void *args, void *left, const void *right) {
  (void)args, (void)left, (void)right;
}

WEFT__FOLD_TYPE(_indexed);

#endif
