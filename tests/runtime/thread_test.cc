// Forks, loops and reductions in which nothing waits keep their thread, and idle no core.
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "tests/runtime/pairs.h"

namespace {

// The calls of a tree that are in progress on a thread.
struct Node {
  const Node *parent;
};
thread_local const Node *innermost = nullptr;

bool Descends(const Node *node, const Node *ancestor) {
  while (node && node != ancestor) node = node->parent;
  return node == ancestor;
}

void Visit(const way &way, weft_task *task, const Node *parent, int depth) {
  static thread_local std::recursive_mutex mutex;
  std::unique_lock lock(mutex, std::defer_lock);
  if (!kThreadSanitized) lock.lock();  // which takes each stack for a thread of its own
  const Node node = {parent}, *outer = std::exchange(innermost, &node);
  EXPECT_TRUE(Descends(&node, outer));
  long thread = ThreadId();
  if (depth == 0) {
    usleep(100);
  } else {
    EXPECT_OK(Pair(way, task, [&](weft_task *t, size_t) { Visit(way, t, &node, depth - 1); }));
  }
  EXPECT_EQ(ThreadId(), thread);
  EXPECT_EQ(std::exchange(innermost, outer), &node);
}

class Threads : public SchedulerTest {
 protected:
  // Runs `body` in `count` tasks at all priorities, while `callers` outside threads do the same.
  template <class F>
  void Crowd(int count, int callers, F body) {
    std::vector<std::jthread> outside(static_cast<size_t>(callers));
    std::vector<weft_future *> futures(static_cast<size_t>(count));
    for (size_t i = 0; i < futures.size(); i++)
      futures[i] = Submit(body, {.priority = static_cast<weft_priority>(i % 4)});
    for (std::jthread &thread : outside) thread = std::jthread([&] { EXPECT_OK(Run(body)); });
    for (weft_future *future : futures) EXPECT_OK(Finish(future));
  }

  // The initialiser lasts long enough for the tasks that are queued to count as starved.
  using Step = std::function<void(weft_task *)>;
  void ShareOnce(const Step &before, const Step &inside) {
    ForEachWay(KEEPS_THREAD, [&](const way &way) {
      std::once_flag once;
      std::atomic<int> leaves = 0;
      auto leaf = [&](weft_task *task) { inside(task), usleep(300), leaves++; };
      auto initialise = [&](weft_task *task) {
        for (int round = 0; round < 4; round++) EXPECT_OK(Tree(way, task, 4, leaf));
      };
      Crowd(4 * workers() + 24, 2, [&](weft_task *task) {
        before(task);
        std::call_once(once, initialise, task);
        EXPECT_EQ(leaves, 64);
      });
    });
  }
};
AT_EVERY_WORKER_COUNT(Threads);

TEST_P(Threads, ACallInWhichNothingWaitsKeepsItsThreadForItsDescendants) {
  ForEachWay(KEEPS_THREAD, [&](const way &way) {
    Crowd(8, 2, [&](weft_task *task) { Visit(way, task, nullptr, 5); });
  });
}

TEST_P(Threads, ACallKeepsItsThreadThoughTheForksAroundItHaveWaited) {
  ForEachWay(KEEPS_THREAD, [&](const way &way) {
    auto leaf = [&](weft_task *task) {
      EXPECT_OK(weft_yield(task));
      Visit(way, task, nullptr, 3);
    };
    Crowd(2, 1, [&](weft_task *task) { return Tree(way, task, 3, leaf); });
  });
}

TEST_P(Threads, ManyTasksWantAOnceWhoseInitialiserForks) {
  ShareOnce([](weft_task *) {}, [](weft_task *) {});
}

TEST_P(Threads, ManyTasksWantAOnceWhileTheyOrItsInitialiserUseWorkerIndices) {
  auto ask = [&](weft_task *task) { EXPECT_LE(weft_task_worker(task), workers()); };
  ShareOnce(ask, [](weft_task *) {});
  ShareOnce([](weft_task *) {}, ask);
  ShareOnce(ask, ask);
}

TEST_P(Threads, WorkerIndicesStayInRangeAndUniqueWithSparesAndManyCallers) {
  std::vector<Occupancy> indices(static_cast<size_t>(workers()) + 1);
  auto leaf = [&](weft_task *task) {
    Occupancy &index = indices.at(static_cast<size_t>(weft_task_worker(task)));
    index.Enter();
    usleep(200);
    index.Leave();
  };
  ForEachWay(KEEPS_THREAD, [&](const way &way) {
    Crowd(6, 12, [&](weft_task *task) { return Tree(way, task, 3, leaf); });
  });
  for (const Occupancy &index : indices) EXPECT_LE(index.peak(), 1);
}

using Joiners = Threads;
AT_WORKER_COUNTS(Joiners, 2, 4, 8);

// Every worker is in the stolen job or in a task that keeps it, so only the joiner's core is left.
TEST_P(Joiners, AJoinersCoreRunsOtherWorkOnAnotherThread) {
  ForEachWay(KEEPS_THREAD | SIDE_BY_SIDE, [&](const way &way) {
    std::atomic<long> other = 0;
    std::atomic<int> busy = 0;
    auto keep_worker = [&](weft_task *) {
      busy++;
      EXPECT_TRUE(Block([&] { return other != 0; }));
    };
    std::vector<weft_future *> futures;
    for (int i = 2; i < workers(); i++) futures.push_back(Submit(keep_worker));
    Await(nullptr, [&] { return busy == workers() - 2; });
    weft_future *joiner = Submit([&](weft_task *task) {
      long thread = ThreadId();
      EXPECT_OK(Pair(way, task, [&](weft_task *t, size_t index) {
        if (index == 1) return keep_worker(t);
        EXPECT_TRUE(Block([&] { return busy == workers() - 1; }));
      }));
      EXPECT_EQ(ThreadId(), thread);
      EXPECT_NE(other, thread);
    });
    Await(nullptr, [&] { return busy == workers() - 1; });
    EXPECT_OK(Finish(Submit([&](weft_task *) { other = ThreadId(); })));
    EXPECT_OK(Finish(joiner));
    for (weft_future *future : futures) EXPECT_OK(Finish(future));
  });
}

TEST_P(Joiners, SpareThreadsAreBoundedAndRetire) {
  auto count = [] {
    std::vector<std::string> names = ThreadNames();
    return std::ranges::count_if(names, [](auto &name) { return name.starts_with("counted-"); });
  };
  Start(workers(), {.host = {.name = "counted"}});
  Occupancy threads;
  auto leaf = [](weft_task *) { usleep(1000); };
  auto joiner = [&](weft_task *task) {
    threads.Enter();
    EXPECT_OK(Tree(ways[0], task, 4, leaf));
    threads.Leave();
  };
  Crowd(40 * workers(), 0, joiner);
  EXPECT_GT(count(), workers());
  EXPECT_LE(threads.peak(), 3 * workers() + 8);
  EXPECT_TRUE(Block([&] { return count() == workers(); })) << count();
  Crowd(4 * workers(), 0, joiner);
}

}  // namespace
