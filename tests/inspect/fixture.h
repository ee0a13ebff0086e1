#ifndef WEFT_TESTS_INSPECT_FIXTURE_H_
#define WEFT_TESTS_INSPECT_FIXTURE_H_

#include "tests/inspect/reading.h"
#include "tests/runtime/fixture.h"

using testing::HasSubstr;
using testing::Not;

// Tasks' and pools' numbers depend on what ran before.
inline std::string WithoutIds(const std::string &text) {
  std::string kept;
  for (size_t i = 0; i < text.size(); i++) {
    if (text.compare(i, 2, " #") == 0) i = text.find_first_not_of("0123456789", i + 2);
    if (i == std::string::npos) break;
    kept += text[i];
  }
  return kept;
}

// Tasks that stay as they are while a test looks, and are cancelled at its end.
class Scene : public SchedulerTest {
 protected:
  void EndActors() {
    for (weft_future *future : futures_) weft_future_cancel(future);
    for (weft_future *future : futures_) Finish(future);
    futures_.clear();
  }

  void TearDown() override {
    weft_event_set(&end_, WEFT_OK);
    EndActors();
    Stop();
    for (weft_pool *pool : pools_) EXPECT_OK(weft_pool_destroy(pool));
    SchedulerTest::TearDown();
  }

  template <class F>
  weft_future *Actor(const char *name, F body, weft_options options = {}) {
    options.name = name;
    return futures_.emplace_back(Submit(body, options));
  }

  weft_pool *Pool(const char *name, size_t size = 1) {
    weft_pool_options options = {.size = size, .name = name};
    EXPECT_OK(weft_pool_create(&options, &pools_.emplace_back()));
    return pools_.back();
  }

  static weft_status Take(weft_task *task, weft_pool *pool, weft_duration timeout = WEFT_FOREVER) {
    weft_lease lease;
    return weft_pool_acquire(task, pool, timeout, &lease);
  }

  // Returns the first text snapshot that shows each of `lines`.
  static std::string AwaitLines(const std::vector<std::string> &lines) {
    std::string text;
    Await(nullptr, [&] {
      text = WithoutIds(Snapshot());
      for (const std::string &line : lines) {
        if (text.find(line) == std::string::npos) return false;
      }
      return true;
    });
    for (const std::string &line : lines) EXPECT_THAT(text, HasSubstr(line));
    return text;
  }

  weft_event end_ = {};

 private:
  std::vector<weft_future *> futures_;
  std::vector<weft_pool *> pools_;
};

#endif
