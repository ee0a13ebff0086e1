// The ways to hand work from an outside thread to so many workers. Submit has a worker call
// `(*work)()`, and is called inside Enter.
#ifndef WEFT_BENCHMARKS_HOST_SUBMITTERS_H_
#define WEFT_BENCHMARKS_HOST_SUBMITTERS_H_

#include <oneapi/tbb/task_group.h>

#include <optional>
#include <taskflow/taskflow.hpp>
#include <thread>
#include <vector>

#include "benchmarks/host/harness.h"
#include "benchmarks/host/locked_queue.h"

class ToWeft {
 public:
  explicit ToWeft(int workers) : weft_(workers) {}

  template <typename Work>
  void Submit(Work *work) {
    auto call = [](weft_task *, void *arg) -> weft_status {
      (*static_cast<Work *>(arg))();
      return WEFT_OK;
    };
    Check(weft_submit(weft_.runtime(), call, work, nullptr, nullptr));
  }

  static void Enter(const std::function<void()> &submitter) { submitter(); }

 private:
  Weft weft_;
};

class ToTbb {
 public:
  explicit ToTbb(int workers) : tbb_(workers + 1) {}

  template <typename Work>
  void Submit(Work *work) {
    tbb_.arena().enqueue([work] { (*work)(); });
  }

  static void Enter(const std::function<void()> &submitter) { submitter(); }

 private:
  Tbb tbb_;
};

// The submitter joins the arena, and so has a deque of its own for workers to steal from.
class ToTbbGroup {
 public:
  explicit ToTbbGroup(int workers) : tbb_(workers + 1) {}

  template <typename Work>
  void Submit(Work *work) {
    group_->run([work] { (*work)(); });
  }

  // oneTBB does not promise to wake a worker for such a task.
  void Help() { group_->wait(); }

  void Enter(const std::function<void()> &submitter) {
    tbb_.arena().execute([&] {
      group_.emplace();
      submitter();
      group_->wait();
      group_.reset();
    });
  }

 private:
  Tbb tbb_;
  std::optional<tbb::task_group> group_;
};

class ToTaskflow {
 public:
  explicit ToTaskflow(int workers) : executor_(static_cast<size_t>(workers)) {}

  template <typename Work>
  void Submit(Work *work) {
    executor_.silent_async([work] { (*work)(); });
  }

  static void Enter(const std::function<void()> &submitter) { submitter(); }

 private:
  tf::Executor executor_;
};

// The submitter is the team's first thread, and must stay inside the parallel region.
class ToOpenMp {
 public:
  explicit ToOpenMp(int workers) : team_(workers + 1) {}

  template <typename Work>
  void Submit(Work *work) {
#pragma omp task
    (*work)();
  }

  static void Enter(const std::function<void()> &submitter) {
#pragma omp parallel
#pragma omp master
    submitter();
  }

 private:
  OpenMp team_;
};

// Threads that share one locked queue. An empty function ends a thread.
class ToStd {
 public:
  explicit ToStd(int workers) : threads_(static_cast<size_t>(workers)) {
    for (std::jthread &thread : threads_) {
      thread = std::jthread([this] {
        std::function<void()> work;
        for (queue_.pop(work); work; queue_.pop(work)) work();
      });
    }
  }
  ToStd(const ToStd &) = delete;
  ~ToStd() {
    for (size_t i = 0; i < threads_.size(); i++) queue_.push(nullptr);
  }

  template <typename Work>
  void Submit(Work *work) {
    queue_.push([work] { (*work)(); });
  }

  static void Enter(const std::function<void()> &submitter) { submitter(); }

 private:
  LockedQueue<std::function<void()>> queue_;
  std::vector<std::jthread> threads_;
};

#endif
