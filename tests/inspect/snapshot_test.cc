#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "tests/inspect/fixture.h"

namespace {

using Snapshots = Scene;
AT_WORKER_COUNTS(Snapshots, 0, 1, 4);

TEST_P(Snapshots, ShowEachTasksStateGroupAndWait) {
  weft_group *other = nullptr;
  weft_group_options options = {.name = "other", .workers = 1};
  ASSERT_OK(weft_group_create(runtime, &options, &other));
  weft_pool *pool = Pool("licences");
  Actor("holder", [=](weft_task *task) {
    WEFT_TRY(Take(task, pool));
    WEFT_TRY(weft_move(task, other));
    return weft_sleep(task, kPatience);
  });
  AwaitLines({"task \"holder\": parked, waits for a timer (with a deadline)"});
  Actor("waiter", [=](weft_task *task) { return Take(task, pool); });
  Actor("needy", [](weft_task *) {}, {.priority = WEFT_PRIORITY_LOW, .needs = pool});
  Actor("blocker", [this](weft_task *task) {
    return Blocking(task, [this] { Block([this] { return weft_event_is_set(&end_); }); });
  });
  Actor("asker", [this](weft_task *task) {
    EXPECT_EQ(weft_task_describe_waits(task, "a reply"), nullptr);
    return weft_event_wait(task, &end_, WEFT_FOREVER);
  });
  AwaitLines({"task \"waiter\": parked, waits for a pool: pool \"licences\"\n",
              "task \"needy\": unstarted, waits for a pool: pool \"licences\"\n",
              "task \"blocker\": parked, waits for a blocking call\n",
              "task \"asker\": parked, waits for a reply\n",
              "pool \"licences\": 0 of 1 idle, 1 held by tasks, 2 waiting\n",
              "  holders: task \"holder\"\n  waiters: task \"waiter\", task \"needy\"\n"});

  NEEDS("jq");
  std::string json;
  EXPECT_OK(Run([&](weft_task *) { json = Snapshot(WEFT_FORMAT_JSON); }, {.name = "looker"}));
  EXPECT_EQ(Jq("[.tasks[] | [.name, .state, .group, .priority] | join(\" \")] | sort[]", json),
            "asker parked host normal\nblocker parked host normal\nholder parked other normal\n"
            "looker running host normal\nneedy unstarted host low\nwaiter parked host normal");
  EXPECT_EQ(Jq("[.groups[] | [.name, .running, .parked, .parks > 0]]", json),
            R"([["host",1,3,true],["other",0,1,true]])");
  EXPECT_EQ(Jq("(.tasks | INDEX(.id)) as $tasks | .pools[] | select(.name == \"licences\") |"
               "[.holders, .waiters | map($tasks[.task | tostring].name)]",
               json),
            R"([["holder"],["waiter","needy"]])");
  EXPECT_EQ(Jq(".memory | [.stacks >= 5, .reserved_bytes / .stacks, .parked_bytes > 0]", json),
            "[true,8388608,true]");
}

TEST_P(Snapshots, CountQueuedWorkAndLeaveItInOrder) {
  weft_runtime_pause(runtime);
  std::vector<int> order;
  weft_group *single = AddGroup(1);
  for (int i = 0; i < 6; i++) {
    Actor("queued", [&order, i](weft_task *) { order.push_back(i); }, {.group = single});
    EXPECT_THAT(Snapshot(), HasSubstr("0 running, " + std::to_string(i + 1) + " queued"));
  }
  weft_runtime_resume(runtime);
  EXPECT_OK(weft_runtime_shutdown(runtime, kPatience, nullptr));
  if (workers()) {
    EXPECT_THAT(order, testing::ElementsAre(0, 1, 2, 3, 4, 5));
  }
  EXPECT_EQ(order.size(), 6u);
}

TEST_P(Snapshots, CountOutsideThreadsAmongAPoolsWaiters) {
  weft_pool *pool = Pool("busy");
  weft_lease held;
  ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &held));
  std::thread outside([pool] {
    weft_lease lease;
    ASSERT_OK(weft_pool_acquire(nullptr, pool, kPatience, &lease));
    EXPECT_OK(weft_lease_release(nullptr, lease));
  });
  AwaitLines({"pool \"busy\": 0 of 1 idle, 0 held by tasks, 1 waiting\n"});
  EXPECT_OK(weft_lease_release(nullptr, held));
  outside.join();
}

// Every name dies the moment that its task does, so a sanitizer sees any read that comes late.
TEST_P(Snapshots, OfABusyRuntimeAreSafeAndFindNoDeadlock) {
  weft_pool *pool = Pool("contended", 2);
  weft_group *other = AddGroup(2);
  std::atomic<bool> stop = false;
  std::atomic<int> looks = 0;
  std::thread looker([&] {
    for (; !stop; looks++) {
      if (looks % 16 == 0) {
        EXPECT_OK(weft_trace_start(1000));
      }
      EXPECT_THAT(Snapshot(static_cast<weft_format>(looks % 3)), Not(HasSubstr("deadlock:")));
      if (looks % 16 == 15) StopTrace();
      std::this_thread::yield();
    }
    if (weft_trace_clock()) StopTrace();
  });
  std::atomic<int> ended = 0;
  auto child = [&](weft_task *task, size_t index) {
    weft_lease lease;
    WEFT_TRY(weft_move(task, index % 2 ? other : host));
    if (!weft_pool_acquire(task, pool, index % 3 ? WEFT_FOREVER : 20'000, &lease)) {
      WEFT_TRY(weft_yield(task));
      WEFT_TRY(weft_lease_release(task, lease));
    }
    ended++;
    return index == 5 ? Blocking(task, [] {}) : WEFT_OK;
  };
  auto needing = [&](weft_task *body) {
    for (int i = 0; i < 4; i++) WEFT_TRY(Spawn(body, [](weft_task *) {}, {.needs = pool}));
    weft_cancel(body);
    return weft_status{};
  };
  int rounds = 0;
  for (; rounds < Scaled(500) || looks < 100; rounds++) {
    std::string name = "a name that is too long to be kept inline " + std::to_string(rounds);
    auto body = [&](weft_task *task) {
      EXPECT_FAILS(Scope(task, needing), WEFT_CANCELLED);
      return Scope(task, [&](weft_task *t) { return ForkEach(t, 8, child); });
    };
    weft_future *future = Submit(body, {.name = name.c_str()});
    weft_lease lease;
    if (!weft_pool_acquire(nullptr, pool, 50'000, &lease)) weft_lease_release(nullptr, lease);
    EXPECT_OK(Finish(future));
    EXPECT_OK(weft_pool_destroy(MakePool(1)));
  }
  stop = true;
  looker.join();
  EXPECT_EQ(ended, 8 * rounds);
}

class SnapshotOutput : public Scene {};
AT_WORKER_COUNTS(SnapshotOutput, 2);

TEST_P(SnapshotOutput, NamesStayText) {
  const char *name = "a\"];\\N&lt;\n\x1b[0m\xff\xc0\x80 é";
  weft_pool *pool = Pool(name);
  Actor(name, [this](weft_task *task) { return weft_event_wait(task, &end_, WEFT_FOREVER); },
        {.needs = pool});
  AwaitLines({R"(task "a\"];\\N&lt;??[0m??? é": parked)"});
  NEEDS("jq");
  EXPECT_EQ(Jq(".tasks[0].name", Snapshot(WEFT_FORMAT_JSON)), R"(a"];\N&lt;??[0m??? é)");
  NEEDS("dot");
  EXPECT_THAT(Execute({"dot", "-Tsvg"}, Snapshot(WEFT_FORMAT_GRAPHVIZ)),
              HasSubstr(R"(a&quot;];\N&amp;lt;??[0m??? é</text>)"));
}

TEST_P(SnapshotOutput, AnyBytesMakeValidJsonAndGraphviz) {
  std::mt19937 random(7);
  const std::vector<std::string> pieces = {"\"", "\\", "é", "€", "😀", "\xed\xa0\x80", "\xf4\x90"};
  for (int i = 0; i < 200; i++) {
    std::string name;
    for (size_t length = random() % 100; name.size() < length;) {
      name += random() % 2 ? pieces[random() % pieces.size()]
                           : std::string(1, static_cast<char>(1 + random() % 255));
    }
    Pool(name.c_str());
  }
  std::string json = Snapshot(WEFT_FORMAT_JSON);
  EXPECT_EQ(Execute({"iconv", "-f", "UTF-8", "-t", "UTF-16"}, json).empty(), false);
  NEEDS("jq");
  EXPECT_EQ(Jq(".pools | length", json), "200");
  NEEDS("dot");
  EXPECT_THAT(Execute({"dot", "-Tplain"}, Snapshot(WEFT_FORMAT_GRAPHVIZ)), HasSubstr("node n199 "));
}

TEST_P(SnapshotOutput, BadArgumentsAndFailedWritesAreErrors) {
  EXPECT_FAILS(weft_snapshot_write(nullptr, WEFT_FORMAT_TEXT), WEFT_INVALID, "NULL");
  EXPECT_FAILS(weft_snapshot_write(stderr, static_cast<weft_format>(3)), WEFT_INVALID, "format");
  for (int signal : {0, -1, SIGKILL, SIGSEGV, 1000}) {
    EXPECT_FAILS(weft_snapshot_on_signal(signal, stderr, WEFT_FORMAT_TEXT), WEFT_INVALID, "signal");
  }
  FILE *full = fopen("/dev/full", "w");
  EXPECT_FAILS(weft_snapshot_write(full, WEFT_FORMAT_JSON), WEFT_LIBRARY, "No space");
  fclose(full);
}

TEST_P(SnapshotOutput, TheChildOfAForkSeesNoneOfItsParentsTasks) {
  if (kThreadSanitized) GTEST_SKIP() << "ThreadSanitizer does not follow fork() with threads";
  Pool("inherited");
  Actor("parent's", Hang);
  AwaitLines({"\"parent's\": parked"});
  pid_t child = fork();
  if (child == 0) {
    std::string text = Snapshot();
    _exit(text.find("parent's") != std::string::npos ||
          text.find("inherited") == std::string::npos);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
