// The standard library's blocking queue: a mutex and two condition variables.
#ifndef WEFT_BENCHMARKS_HOST_LOCKED_QUEUE_H_
#define WEFT_BENCHMARKS_HOST_LOCKED_QUEUE_H_

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>

// Its calls are named as oneTBB's are.
template <typename Item>
class LockedQueue {
 public:
  void set_capacity(size_t capacity) { capacity_ = capacity; }

  void push(Item item) {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return items_.size() < capacity_; });
    items_.push_back(std::move(item));
    lock.unlock();
    has_item_.notify_one();
  }

  void pop(Item &item) {
    std::unique_lock lock(mutex_);
    has_item_.wait(lock, [&] { return !items_.empty(); });
    item = std::move(items_.front());
    items_.pop_front();
    lock.unlock();
    has_room_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_room_, has_item_;
  std::deque<Item> items_;
  size_t capacity_ = SIZE_MAX;
};

#endif
