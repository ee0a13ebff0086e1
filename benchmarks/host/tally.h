// A sum that tasks add to. Each thread has a cache line of its own, so tasks share nothing.
#ifndef WEFT_BENCHMARKS_HOST_TALLY_H_
#define WEFT_BENCHMARKS_HOST_TALLY_H_

#include <atomic>
#include <cstdint>
#include <vector>

class Tally {
 public:
  void Add(int64_t term) {
    thread_local int owner = 0;
    thread_local std::atomic<int64_t> *sum = nullptr;
    if (owner != id_) {
      owner = id_;
      sum = &lines_.at(used_++).sum;
    }
    sum->store(sum->load(std::memory_order_relaxed) + term, std::memory_order_relaxed);
  }

  int64_t Total() const {
    int64_t total = 0;
    for (size_t i = used_; i-- > 0;) total += lines_.at(i).sum.load(std::memory_order_relaxed);
    return total;
  }

 private:
  static constexpr size_t kMaxThreads = 4096;

  struct alignas(128) Line {
    std::atomic<int64_t> sum;
  };

  static inline int made_ = 0;
  // Apart from whatever the submitting thread writes in the same frame.
  alignas(128) int id_ = ++made_;
  std::vector<Line> lines_ = std::vector<Line>(kMaxThreads);
  std::atomic<size_t> used_ = 0;
};

#endif
