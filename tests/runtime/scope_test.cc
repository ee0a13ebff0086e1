#include <cstring>
#include <vector>

#include "tests/runtime/fixture.h"

namespace {

using Scopes = SchedulerTest;
AT_EVERY_WORKER_COUNT(Scopes);

weft_status Fail(weft_task *, void *) {
  return &kFirstError;
}

TEST_P(Scopes, EndsAfterChildrenAndGrandchildren) {
  std::vector<int> runs(200);
  EXPECT_OK(Run([&](weft_task *task) {
    EXPECT_OK(Scope(task, [&](weft_task *body) {
      for (int &count : runs)
        EXPECT_OK(Spawn(body, [&count](weft_task *child) {
          return Spawn(child, [&count](weft_task *t) { count += !weft_yield(t); });
        }));
    }));
    EXPECT_EQ(runs, std::vector<int>(runs.size(), 1));
  }));
}

TEST_P(Scopes, OptionsMayBeNull) {
  auto body = [](weft_task *task, void *) { return weft_spawn(task, Fail, nullptr, nullptr); };
  EXPECT_EQ(Run([&](weft_task *task) { return weft_scope_run(task, body, nullptr, nullptr); }),
            &kFirstError);
}

TEST_P(Scopes, AFailingBodyStillWaitsForARunningChild) {
  weft_event started = {};
  bool ended = false;
  weft_status status = Run([&](weft_task *task) {
    EXPECT_OK(Spawn(task, [&](weft_task *child) {
      weft_event_set(&started, WEFT_OK);
      EXPECT_FAILS(Hang(child), WEFT_CANCELLED);
      ended = true;
      return &kSecondError;
    }));
    EXPECT_OK(weft_event_wait(task, &started, kPatience));
    return &kFirstError;
  });
  EXPECT_EQ(status, &kFirstError);
  EXPECT_TRUE(ended);
}

TEST_P(Scopes, AChildsErrorCancelsTheRestButNotTheOuterScope) {
  EXPECT_OK(Run([&](weft_task *task) {
    weft_status status = Scope(task, [](weft_task *body) {
      for (int i = 0; i < 20; i++) EXPECT_OK(Spawn(body, &Hang));
      EXPECT_OK(weft_spawn(body, Fail, nullptr, nullptr));
      return Hang(body);
    });
    EXPECT_EQ(status, &kFirstError);
    EXPECT_OK(weft_cancelled(task));
  }));
}

TEST_P(Scopes, KeepGoingRunsEveryChildAndReturnsTheFirstError) {
  std::atomic<int> runs = 0;
  weft_event failed = {};
  auto body = [&](weft_task *task) {
    weft_options options = {.done = &failed};
    EXPECT_OK(weft_spawn(task, Fail, nullptr, &options));
    EXPECT_EQ(weft_event_wait(task, &failed, kPatience), &kFirstError);
    for (int i = 0; i < 20; i++)
      EXPECT_OK(Spawn(task, [&](weft_task *t) { runs += !weft_yield(t); }));
  };
  EXPECT_EQ(Run([&](weft_task *task) { return Scope(task, body, {.keep_going = true}); }),
            &kFirstError);
  EXPECT_EQ(runs, 20);
}

TEST_P(Scopes, AChildGetsItsOwnAlignedCopyOfTheArgument) {
  static char original[WEFT_MAX_COPY];
  auto check = [](weft_task *task, void *copy) -> weft_status {
    auto size = reinterpret_cast<size_t>(weft_task_local(task));
    EXPECT_EQ(std::string(static_cast<char *>(copy), size), std::string(size, 'a'));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(copy) % alignof(max_align_t), 0u);
    return WEFT_OK;
  };
  EXPECT_OK(Run([&](weft_task *task) {
    for (size_t size : {size_t{1}, size_t{100}, sizeof original}) {
      weft_options options = {.local = reinterpret_cast<void *>(size), .copy = size};
      memset(original, 'a', size);
      EXPECT_OK(weft_spawn(task, check, original, &options));
      memset(original, 'b', size);
    }
  }));
}

TEST_P(Scopes, DoneIsSetWhenTheTaskEnds) {
  weft_event done = {};
  int result = 0;
  EXPECT_OK(Run([&](weft_task *task) {
    EXPECT_OK(Spawn(task, [&](weft_task *) { result = 42; }, {.done = &done}));
    EXPECT_OK(weft_event_wait(task, &done, kPatience));
    EXPECT_EQ(result, 42);
  }));
}

TEST_P(Scopes, ChildrenInheritWhatTheyDoNotName) {
  int outer = 0, inner = 0;
  weft_group *other = AddGroup();
  auto expect = [this](weft_group *group, weft_priority priority, void *local) {
    return [=, this](weft_task *task) {
      EXPECT_EQ(weft_task_runtime(task), runtime);
      EXPECT_EQ(weft_task_group(task), group);
      EXPECT_EQ(weft_task_priority(task), priority);
      EXPECT_EQ(weft_task_local(task), local);
    };
  };
  EXPECT_OK(Run(expect(host, WEFT_PRIORITY_NORMAL, nullptr)));
  auto parent = [&](weft_task *task) {
    EXPECT_STREQ(weft_task_name(task), "parent");
    auto changed = expect(other, WEFT_PRIORITY_LOW, &inner);
    EXPECT_OK(Spawn(task, changed, {.priority = WEFT_PRIORITY_LOW, .local = &inner}));
    EXPECT_OK(Scope(task, [&](weft_task *body) { return Spawn(body, changed); },
                    {.priority = WEFT_PRIORITY_LOW, .local = &inner}));
    EXPECT_OK(Spawn(task, expect(other, WEFT_PRIORITY_HIGH, &outer)));
    EXPECT_OK(Spawn(task, expect(host, WEFT_PRIORITY_HIGH, &outer), {.group = host}));
  };
  EXPECT_OK(Run(
      parent, {.group = other, .priority = WEFT_PRIORITY_HIGH, .name = "parent", .local = &outer}));
}

TEST_P(Scopes, BadOptionsAreRefusedAndNothingRuns) {
  weft_runtime *foreign = nullptr;
  ASSERT_OK(weft_runtime_create(nullptr, &foreign));
  static char arg[WEFT_MAX_COPY + 1];
  auto never = [](weft_task *, void *) -> weft_status { abort(); };
  auto refuse = [&](weft_fn fn, void *with, weft_options options, const char *mention) {
    options.cleanup = [](void *, weft_status) { abort(); };
    EXPECT_FAILS(weft_submit(runtime, fn, with, &options, nullptr), WEFT_INVALID, mention);
    EXPECT_FAILS(weft_run(runtime, fn, with, &options), WEFT_INVALID, mention);
    EXPECT_FAILS(Run([&](weft_task *task) { return weft_spawn(task, fn, with, &options); }),
                 WEFT_INVALID, mention);
  };
  weft_options bad_priority = {};
  memset(&bad_priority.priority, 7, sizeof bad_priority.priority);
  refuse(nullptr, arg, {}, "NULL");
  refuse(never, arg, {.copy = sizeof arg}, "cop");
  refuse(never, nullptr, {.copy = 8}, "cop");
  refuse(never, arg, bad_priority, "priority");
  refuse(never, arg, {.group = weft_runtime_host(foreign)}, "runtime");
  EXPECT_FAILS(Run([&](weft_task *task) { return weft_move(task, weft_runtime_host(foreign)); }),
               WEFT_INVALID, "runtime");
  EXPECT_OK(weft_runtime_destroy(foreign));
}

TEST_P(Scopes, AHoldKeepsTheScopeOpenAndBringsItsError) {
  std::atomic<weft_scope *> held = nullptr;
  weft_future *future = Submit([&](weft_task *task) { held = weft_scope_hold(task); });
  Await(nullptr, [&] { return held != nullptr; });
  EXPECT_FAILS(weft_future_wait(nullptr, future, kBrief), WEFT_TIMED_OUT);
  weft_scope_drop(held, &kFirstError);
  EXPECT_EQ(Finish(future), &kFirstError);
}

TEST_P(Scopes, ALongChainOfSpawnsTakesNoStack) {
  int left = Scaled(50'000);
  struct Link {
    static weft_status Run(weft_task *task, void *left) {
      if (--*static_cast<int *>(left) == 0) return WEFT_OK;
      return weft_spawn(task, Run, left, nullptr);
    }
  };
  Start(workers(), {.stack_size = 128 << 10});
  EXPECT_OK(weft_run(runtime, Link::Run, &left, nullptr));
  EXPECT_EQ(left, 0);
}

}  // namespace
