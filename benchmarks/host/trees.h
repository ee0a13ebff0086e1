// Trees to search. Making a node does its work; the result is the sum of all nodes' values.
#ifndef WEFT_BENCHMARKS_HOST_TREES_H_
#define WEFT_BENCHMARKS_HOST_TREES_H_

#include <array>
#include <cstdint>

#include "benchmarks/host/harness.h"

// Ten children for each node, down to 10^7 leaves that are worth their own index.
class Skynet {
 public:
  static constexpr size_t kMaxChildren = 10;
  static constexpr uint64_t kLeaves = 10'000'000, kAnswer = kLeaves * (kLeaves - 1) / 2;

  Skynet() = default;
  Skynet(const Skynet &parent, size_t index)
      : first_(parent.first_ + index * parent.stride_), stride_(parent.stride_ / kMaxChildren) {}

  size_t children() const { return stride_ ? kMaxChildren : 0; }
  uint64_t value() const { return stride_ ? 0 : first_; }

 private:
  uint64_t first_ = 0, stride_ = kLeaves / kMaxChildren;
};

// A child for each square of the next row that no queen attacks, found by trying every square
// against every queen.
class Queens {
 public:
  static constexpr size_t kMaxChildren = 13;
  static constexpr uint64_t kAnswer = 73'712;

  Queens() { FindSafeColumns(); }
  Queens(const Queens &parent, size_t index) : placed_(parent.placed_), rows_(parent.rows_ + 1) {
    placed_[parent.rows_] = parent.safe_[index];
    if (rows_ < kMaxChildren) FindSafeColumns();
  }

  size_t children() const { return safe_count_; }
  uint64_t value() const { return rows_ == kMaxChildren; }

 private:
  bool IsSafe(int column) const {
    for (size_t row = 0; row < rows_; row++) {
      int across = placed_[row] - column, down = static_cast<int>(rows_ - row);
      if (across == 0 || across == down || across == -down) return false;
    }
    return true;
  }

  OPAQUE void FindSafeColumns() {
    for (uint8_t column = 0; column < kMaxChildren; column++) {
      if (IsSafe(column)) safe_[safe_count_++] = column;
    }
  }

  std::array<uint8_t, kMaxChildren> placed_ = {}, safe_ = {};
  size_t rows_ = 0, safe_count_ = 0;
};

// Below four full levels, a node's hash gives it eight children with a chance of just under one in
// eight, and otherwise none. Most subtrees die at once, and a few hold nearly all of the nodes.
class Unbalanced {
 public:
  static constexpr size_t kMaxChildren = 8;
  static constexpr uint64_t kAnswer = 4'805'281;  // nodes, 1,410 deep

  Unbalanced() = default;
  Unbalanced(const Unbalanced &parent, size_t index)
      : hash_(Mix(parent.hash_ + index, kRoundsIn100ns)), depth_(parent.depth_ + 1) {}

  size_t children() const { return depth_ < 4 || hash_ < kFertile ? kMaxChildren : 0; }
  static uint64_t value() { return 1; }

 private:
  static constexpr uint64_t kFertile = UINT64_MAX / 8000 * 999;

  uint64_t hash_ = 300;
  int depth_ = 0;
};

#endif
