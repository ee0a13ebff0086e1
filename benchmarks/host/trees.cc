// Searches in which every child of every node is open to other threads.
#include "benchmarks/host/trees.h"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_group.h>
#include <pthread.h>

#include <numeric>
#include <taskflow/taskflow.hpp>

namespace {

// A node with children, and their results.
template <typename Node>
class Family {
 public:
  explicit Family(const Node &parent) : parent_(parent) {}

  // `search` is called only for a child that has children of its own.
  template <typename Search>
  void Visit(size_t index, Search search) {
    Node child(parent_, index);
    sums_[index] = child.children() ? search(child) : child.value();
  }

  uint64_t Sum() const {
    return std::accumulate(sums_.begin(), sums_.begin() + parent_.children(), parent_.value());
  }

 private:
  Node parent_;
  std::array<uint64_t, Node::kMaxChildren> sums_;
};

template <typename Node>
uint64_t SerialSearch(const Node &node) {
  Family family(node);
  for (size_t i = 0; i < node.children(); i++) family.Visit(i, SerialSearch<Node>);
  return family.Sum();
}

template <typename Node>
uint64_t WeftSearch(const Node &node, weft_task *task) {
  Family family(node);
  auto visit = [](weft_task *job, void *arg, size_t i) -> weft_status {
    static_cast<Family<Node> *>(arg)->Visit(
        i, [&](const Node &child) { return WeftSearch(child, job); });
    return WEFT_OK;
  };
  if (weft_status status = weft_fork_each(task, node.children(), visit, &family)) Check(status);
  return family.Sum();
}

// The peers below run the last child themselves, which saves them a task.
template <typename Node>
uint64_t TbbSearch(const Node &node) {
  Family family(node);
  size_t last = node.children() - 1;
  tbb::task_group group;
  for (size_t i = 0; i < last; i++) group.run([&family, i] { family.Visit(i, TbbSearch<Node>); });
  family.Visit(last, TbbSearch<Node>);
  group.wait();
  return family.Sum();
}

template <typename Node>
uint64_t TbbForSearch(const Node &node, tbb::task_group_context &context) {
  Family family(node);
  auto search = [&](const Node &child) { return TbbForSearch(child, context); };
  tbb::parallel_for(
      size_t{0}, node.children(), [&](size_t i) { family.Visit(i, search); },
      tbb::simple_partitioner(), context);
  return family.Sum();
}

template <typename Node>
uint64_t TaskflowSearch(const Node &node, tf::Executor &executor) {
  Family family(node);
  auto search = [&](const Node &child) { return TaskflowSearch(child, executor); };
  auto visit = [&](size_t i) { family.Visit(i, search); };
  size_t last = node.children() - 1;
  tf::TaskGroup group = executor.task_group();
  for (size_t i = 0; i < last; i++) group.silent_async([&visit, i] { visit(i); });
  visit(last);
  group.corun();
  return family.Sum();
}

template <typename Node>
uint64_t OpenMpSearch(const Node &node) {
  Family family(node);
  size_t last = node.children() - 1;
  for (size_t i = 0; i < last; i++) {
#pragma omp task shared(family)
    family.Visit(i, OpenMpSearch<Node>);
  }
  family.Visit(last, OpenMpSearch<Node>);
#pragma omp taskwait
  return family.Sum();
}

template <typename Node, typename Search>
void MeasureSearch(benchmark::State &state, Search search) {
  Measure(state, [&] {
    Node root;
    benchmark::DoNotOptimize(&root);
    Expect(search(root) == Node::kAnswer, "the tree's sum");
  });
}

template <typename Node>
void Serially(benchmark::State &state, int /*threads*/) {
  MeasureSearch<Node>(state, SerialSearch<Node>);
}

template <typename Node>
void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  MeasureSearch<Node>(state, [&](const Node &root) {
    std::pair<Node, uint64_t> search = {root, 0};
    auto start = [](weft_task *task, void *arg) -> weft_status {
      auto &[node, sum] = *static_cast<decltype(search) *>(arg);
      sum = WeftSearch(node, task);
      return WEFT_OK;
    };
    weft.Run(start, &search);
    return search.second;
  });
}

template <typename Node>
void OnTbb(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  MeasureSearch<Node>(state, [&](const Node &root) {
    return tbb.arena().execute([&] { return TbbSearch(root); });
  });
}

template <typename Node>
void OnTbbFor(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  MeasureSearch<Node>(state, [&](const Node &root) {
    tbb::task_group_context context;
    return tbb.arena().execute([&] { return TbbForSearch(root, context); });
  });
}

// A Taskflow join runs other tasks on top of its own frames, and in a deep tree that overflows a
// thread's usual 8 MiB.
void EnlargeThreadStacks() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{256} << 20);
  Expect(pthread_setattr_default_np(&attributes) == 0, "a default stack size");
  pthread_attr_destroy(&attributes);
}

template <typename Node>
void OnTaskflow(benchmark::State &state, int threads) {
  EnlargeThreadStacks();
  tf::Executor executor(static_cast<size_t>(threads));
  MeasureSearch<Node>(state, [&](const Node &root) {
    return executor.async([&] { return TaskflowSearch(root, executor); }).get();
  });
}

template <typename Node>
void OnOpenMp(benchmark::State &state, int threads) {
  OpenMp team(threads);
  MeasureSearch<Node>(state, [&](const Node &root) {
    uint64_t sum = 0;
#pragma omp parallel
#pragma omp single
    sum = OpenMpSearch(root);
    return sum;
  });
}

template <typename Node>
void RegisterTree(const std::string &name, int threads) {
  Register(name + "/weft", OnWeft<Node>, threads);
  Register(name + "/tbb", OnTbb<Node>, threads);
  Register(name + "/tbb_for", OnTbbFor<Node>, threads);
  Register(name + "/taskflow", OnTaskflow<Node>, threads);
  if (threads > Cores()) return;
  Register(name + "/openmp", OnOpenMp<Node>);
  Register(name + "/serial", Serially<Node>);
}

const Cases kCases([] {
  RegisterTree<Skynet>("skynet", Cores());
  RegisterTree<Queens>("nqueens", Cores());
  RegisterTree<Unbalanced>("unbalanced_tree", Cores());
  RegisterTree<Unbalanced>("unbalanced_tree_crowded", kCrowding * Cores());
});

}  // namespace
