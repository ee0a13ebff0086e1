// Searches in which every child of every node is open to other threads, and each result is added
// to its parent's sum as it arrives.
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>

#include <atomic>
#include <taskflow/taskflow.hpp>
#include <weft/runtime.hpp>

#include "benchmarks/host/forks.h"
#include "benchmarks/host/harness.h"
#include "benchmarks/host/nodes.h"

namespace {

// Gives one of the trees in nodes.h the names that the searches use.
template <auto Root, auto Child, auto Children, auto Value, uint64_t Answer>
class Tree {
 public:
  static constexpr uint64_t kAnswer = Answer;

  Tree() : node_(Root()) {}

  size_t children() const { return Children(&node_); }
  uint64_t value() const { return Value(&node_); }

  // Makes a child, and calls `search` only if that has children of its own.
  template <typename Search>
  uint64_t Visit(size_t index, Search search) const {
    Tree child(node_, index);
    return child.children() ? search(child) : child.value();
  }

 private:
  Tree(const decltype(Root()) &parent, size_t index) : node_(Child(&parent, index)) {}

  decltype(Root()) node_;
};

using Skynet = Tree<skynet_root, skynet_child, skynet_children, skynet_value, SKYNET_SUM>;
using Queens = Tree<nqueens_root, nqueens_child, nqueens_children, nqueens_value, NQUEENS_SUM>;
using Uts = Tree<uts_root, uts_child, uts_children, uts_value, UTS_SUM>;

// For peers whose tasks return nothing. Only a stolen child pays for an atomic addition.
class Sum {
 public:
  explicit Sum(uint64_t start) : own_(start) {}

  void Add(uint64_t term) {
    if (owner_ == &this_thread_) {
      own_ += term;
    } else {
      stolen_.fetch_add(term, std::memory_order_relaxed);
    }
  }

  uint64_t AfterJoin() const { return own_ + stolen_.load(std::memory_order_relaxed); }

 private:
  static inline thread_local char this_thread_ = 0;
  const char *owner_ = &this_thread_;
  uint64_t own_;
  std::atomic<uint64_t> stolen_ = 0;
};

template <typename Node>
inline uint64_t SerialSearch(Node node) {
  auto search = [](Node child) { return SerialSearch(child); };
  uint64_t sum = node.value();
  for (size_t i = 0; i < node.children(); i++) sum += node.Visit(i, search);
  return sum;
}

template <typename Node>
inline uint64_t WeftSearch(weft::task task, Node node) {
  auto visit = [node](weft::task job, size_t i) {
    return node.Visit(i, [job](Node child) { return WeftSearch(job, child); });
  };
  return weft::fold(task, node.children(), node.value(), visit, std::plus<>());
}

template <typename Node>
inline uint64_t TbbSearch(Node node, tbb::task_group_context &context) {
  using Range = tbb::blocked_range<size_t>;
  auto search = [&](Node child) { return TbbSearch(child, context); };
  auto visit = [&](const Range &one, uint64_t sum) {
    return sum + node.Visit(one.begin(), search);
  };
  return node.value() + tbb::parallel_reduce(Range(0, node.children()), uint64_t{0}, visit,
                                             std::plus<>(), tbb::simple_partitioner(), context);
}

// The peers below run the last child themselves, which saves them a task.
template <typename Node>
inline uint64_t TbbGroupSearch(Node node) {
  Sum sum(node.value());
  auto visit = [&](size_t i) { sum.Add(node.Visit(i, TbbGroupSearch<Node>)); };
  size_t last = node.children() - 1;
  tbb::task_group group;
  for (size_t i = 0; i < last; i++) group.run([&visit, i] { visit(i); });
  visit(last);
  group.wait();
  return sum.AfterJoin();
}

template <typename Node>
inline uint64_t TaskflowSearch(Node node, tf::Executor &executor) {
  Sum sum(node.value());
  auto search = [&](Node child) { return TaskflowSearch(child, executor); };
  auto visit = [&](size_t i) { sum.Add(node.Visit(i, search)); };
  size_t last = node.children() - 1;
  tf::TaskGroup group = executor.task_group();
  for (size_t i = 0; i < last; i++) group.silent_async([&visit, i] { visit(i); });
  visit(last);
  group.corun();
  return sum.AfterJoin();
}

template <typename Node>
inline uint64_t OpenMpSearch(Node node) {
  Sum sum(node.value());
  size_t last = node.children() - 1;
  for (size_t i = 0; i < last; i++) {
#pragma omp task shared(node, sum)
    sum.Add(node.Visit(i, OpenMpSearch<Node>));
  }
  sum.Add(node.Visit(last, OpenMpSearch<Node>));
#pragma omp taskwait
  return sum.AfterJoin();
}

template <typename Node, typename Search>
void MeasureSearch(benchmark::State &state, Search search) {
  Measure(state, [&] { Expect(search() == Node::kAnswer, "the tree's sum"); });
}

template <typename Node>
void Serially(benchmark::State &state, int /*threads*/) {
  MeasureSearch<Node>(state, [] { return SerialSearch(Node()); });
}

template <typename Node, weft_fn Search>
void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  MeasureSearch<Node>(state, [&] {
    uint64_t sum = 0;
    weft.Run(Search, &sum);
    return sum;
  });
}

template <typename Node>
void OnWeftCxx(benchmark::State &state, int threads) {
  Weft weft(threads);
  MeasureSearch<Node>(state, [&] {
    uint64_t sum = 0;
    weft::run(weft.runtime(), [&](weft::task task) { sum = WeftSearch(task, Node()); });
    return sum;
  });
}

template <typename Node>
void OnTbb(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  MeasureSearch<Node>(state, [&] {
    tbb::task_group_context context;
    return tbb.arena().execute([&] { return TbbSearch(Node(), context); });
  });
}

template <typename Node>
void OnTbbGroup(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  MeasureSearch<Node>(state,
                      [&] { return tbb.arena().execute([] { return TbbGroupSearch(Node()); }); });
}

// A Taskflow join runs other tasks on top of its own frames, and in a deep tree that overflows a
// thread's usual 8 MiB. Later benchmarks get the usual size again.
size_t ExchangeThreadStackSize(size_t size) {
  pthread_attr_t attributes;
  size_t before = 0;
  Expect(pthread_getattr_default_np(&attributes) == 0, "default thread attributes");
  pthread_attr_getstacksize(&attributes, &before);
  pthread_attr_setstacksize(&attributes, size);
  Expect(pthread_setattr_default_np(&attributes) == 0, "a default stack size");
  pthread_attr_destroy(&attributes);
  return before;
}

template <typename Node>
void OnTaskflow(benchmark::State &state, int threads) {
  size_t usual = ExchangeThreadStackSize(size_t{256} << 20);
  tf::Executor executor(static_cast<size_t>(threads));
  ExchangeThreadStackSize(usual);
  MeasureSearch<Node>(state, [&] {
    return executor.async([&] { return TaskflowSearch(Node(), executor); }).get();
  });
}

template <typename Node>
void OnOpenMp(benchmark::State &state, int threads) {
  OpenMp team(threads);
  MeasureSearch<Node>(state, [&] {
    uint64_t sum = 0;
#pragma omp parallel
#pragma omp single
    sum = OpenMpSearch(Node());
    return sum;
  });
}

template <typename Node, weft_fn InC>
void RegisterTree(const std::string &name, int threads) {
  Register(name + "/weft", OnWeft<Node, InC>, threads);
  Register(name + "/tbb", OnTbb<Node>, threads);
  Register(name + "/tbb_group", OnTbbGroup<Node>, threads);
  Register(name + "/taskflow", OnTaskflow<Node>, threads);
  if (threads > Cores()) return;
  Register(name + "/weft_cxx", OnWeftCxx<Node>);
  Register(name + "/openmp", OnOpenMp<Node>);
  Register(name + "/serial", Serially<Node>);
}

const Cases kCases([] {
  RegisterTree<Skynet, skynet_in_c>("skynet", Cores());
  RegisterTree<Queens, nqueens_in_c>("nqueens", Cores());
  RegisterTree<Uts, uts_in_c>("uts", Cores());
  RegisterTree<Uts, uts_in_c>("uts_crowded", kCrowding * Cores());
});

}  // namespace
