// What docs/cpp.md says of forks that return values, and of weft::fold.
#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <weft/runtime.hpp>

#include "tests/runtime/job_orders.h"

namespace {

class CxxValues : public JobOrderTest {
 protected:
  // A side of a fork that returns what `make` does.
  template <class F>
  auto Side(size_t index, F make) {
    return [this, index, make](weft::task task) {
      Began(task, index);
      return make();
    };
  }
};
AT_EVERY_WORKER_COUNT(CxxValues);

TEST_P(CxxValues, AForkReturnsAPairOfTwoTypes) {
  InEveryOrder(2, [&](weft::task task) {
    std::pair<char, double> both =
        weft::fork_join(task, Side(0, [] { return 'w'; }), Side(1, [] { return 0.25; }));
    EXPECT_EQ(both, std::pair('w', 0.25));
  });
}

TEST_P(CxxValues, ResultsMayBeLargeOrHaveNoDefaultValue) {
  struct Label {
    explicit Label(int n) : number(n) {}
    int number;
  };
  std::array<int, 100> large = {1, 2, 3};
  large.back() = 4;
  InEveryOrder(2, [&](weft::task task) {
    auto [label, copy] =
        weft::fork_join(task, Side(0, [] { return Label(7); }), Side(1, [large] { return large; }));
    EXPECT_EQ(label.number, 7);
    EXPECT_EQ(copy, large);
  });
  InEveryOrder(2, [&](weft::task task) {
    auto label = [] { return Label(8); };
    EXPECT_EQ(weft::fork_join(task, Side(0, label), Side(1, label)).second.number, 8);
  });
}

TEST_P(CxxValues, ResultsAndCapturesMayBeMoveOnly) {
  InEveryOrder(2, [&](weft::task task) {
    auto right = [this, owned = std::make_unique<int>(5)](weft::task t) mutable {
      Began(t, 1);
      return std::move(owned);
    };
    auto [text, number] =
        weft::fork_join(task, Side(0, [] { return std::string(99, 'x'); }), std::move(right));
    EXPECT_EQ(text, std::string(99, 'x'));
    EXPECT_EQ(number ? *number : 0, 5);
  });
}

TEST_P(CxxValues, TheRightsExceptionArrivesAndTheLeftsResultIsDestroyed) {
  auto fail = []() -> int { throw std::range_error("right"); };
  const auto shared = std::make_shared<int>();
  InEveryOrder(2, [&](weft::task task) {
    EXPECT_THROW(
        weft::fork_join(task, Side(0, [&] { return std::shared_ptr<int>(shared); }), Side(1, fail)),
        std::range_error);
    EXPECT_EQ(shared.use_count(), 1);
  });
  InEveryOrder(2, [&](weft::task task) {
    EXPECT_THROW(weft::fork_join(task, Side(0, [] { return 1; }), Side(1, fail)), std::range_error);
  });
}

TEST_P(CxxValues, TheLeftsExceptionWinsOverTheRightsResultOrException) {
  const auto shared = std::make_shared<int>();
  for (bool right_throws : {false, true}) {
    weft_event began = {};
    auto left = [&](weft::task task) -> int {
      weft::check(weft_event_wait(task, &began, kPatience));
      throw std::range_error("left");
    };
    auto right = [&](weft::task) {
      weft_event_set(&began, WEFT_OK);
      if (right_throws) throw std::shared_ptr<int>(shared);
      return std::shared_ptr<int>(shared);
    };
    EXPECT_THROW(weft::run(runtime, [&](weft::task task) { weft::fork_join(task, left, right); }),
                 std::range_error);
    EXPECT_EQ(shared.use_count(), 1);
  }
}

// Consecutive indices, or with `ordered` false, a mix of others.
struct Span {
  size_t begin, end;
  bool ordered;
};

Span Adjoin(Span left, Span right) {
  return {left.begin, right.end, left.ordered && right.ordered && left.end == right.begin};
}

TEST_P(CxxValues, AFoldCombinesItsFirstValueAndItsResultsInOrder) {
  for (size_t count : {0u, 1u, 2u, 3u, 1000u}) {
    auto expect_whole = [&](weft::task task, const auto &body) {
      const Span whole = weft::fold(task, count, Span{3, 10, true}, body, Adjoin);
      EXPECT_EQ(std::tuple(whole.begin, whole.end, whole.ordered), std::tuple(3, 10 + count, true));
    };
    auto small = [this](weft::task task, size_t i) {
      Began(task, i);
      return Span{10 + i, 11 + i, true};
    };
    const std::function<Span(weft::task, size_t)> not_trivial = small;
    InEveryOrder(count, [&](weft::task task) { expect_whole(task, small); });
    InEveryOrder(count, [&](weft::task task) { expect_whole(task, not_trivial); });
  }
}

TEST_P(CxxValues, AFoldRethrowsAnExceptionOrAnError) {
  InEveryOrder(9, [&](weft::task task) {
    auto body = [this](weft::task t, size_t i) {
      Began(t, i);
      return i < 8 ? 1 : throw std::range_error("last");
    };
    EXPECT_THROW(weft::fold(task, 9, 0, body, std::plus<>()), std::range_error);
  });
  auto fail = [](weft::task, size_t i) { return i == 4 ? throw weft::error(&kFirstError) : 1; };
  auto root = [&](weft::task task) {
    try {
      ADD_FAILURE() << weft::fold(task, 9, 0, fail, std::plus<>());
    } catch (const weft::error &error) {
      EXPECT_EQ(error.status(), &kFirstError);
    }
  };
  weft::run(runtime, root);
}

}  // namespace
