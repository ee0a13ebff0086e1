// A runtime, and lambdas as the functions of a flow.
#ifndef WEFT_TESTS_FLOW_FIXTURE_H_
#define WEFT_TESTS_FLOW_FIXTURE_H_

#include <gtest/gtest.h>
#include <weft/runtime.h>

#include <atomic>
#include <functional>
#include <list>
#include <string>
#include <vector>

#define ASSERT_OK(call) ASSERT_STREQ(weft_status_message(call), "ok")
#define EXPECT_OK(call) EXPECT_STREQ(weft_status_message(call), "ok")
#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

inline constexpr weft_error kBoom = {WEFT_FAILED, 7, "boom"};

inline weft_flow *Just(int64_t number) {
  const weft_values values = {1, {{.i64 = number}}};
  return weft_flow_just(&values);
}

inline weft_flow *All(const std::vector<weft_flow *> &branches) {
  return weft_flow_when_all(branches.data(), branches.size());
}

// An outcome as text: "(1 2)", "stopped" or an error's message.
inline std::string Describe(weft_status status, const weft_values &values) {
  if (status) return status->code == WEFT_CANCELLED ? "stopped" : status->message;
  std::string text;
  for (size_t i = 0; i < values.count; i++)
    text += (i ? " " : "") + std::to_string(values.at[i].i64);
  return "(" + text + ")";
}

class FlowFixture : public testing::Test {
 protected:
  using ThenFn = std::function<weft_status(weft_task *, weft_values &)>;
  using LetFn = std::function<weft_flow *(weft_task *, weft_values &)>;

  void Start(weft_runtime_options options) {
    Stop();
    options.on_error = [](void *arg, weft_status status) {
      weft_event_set(static_cast<weft_event *>(arg), status);
    };
    options.on_error_arg = &reported;
    ASSERT_OK(weft_runtime_create(&options, &runtime));
    host = weft_runtime_host(runtime);
  }

  void Stop() {
    EXPECT_OK(weft_runtime_destroy(runtime));
    runtime = nullptr;
  }

  void TearDown() override { Stop(); }

  std::string Wait(weft_flow *flow, weft_group *group = nullptr) const {
    weft_values values;
    return Describe(weft_flow_sync_wait(nullptr, group ? group : host, flow, &values), values);
  }

  // `add` is weft_flow_then or weft_flow_upon_stopped.
  weft_flow *Then(weft_flow *flow, ThenFn fn, decltype(weft_flow_then) add = weft_flow_then) {
    const auto call = [](weft_task *task, void *arg, weft_values *values) {
      return (*static_cast<ThenFn *>(arg))(task, *values);
    };
    return add(flow, call, &thens_.emplace_back(std::move(fn)));
  }

  // `add` is weft_flow_let_value or weft_flow_let_stopped.
  weft_flow *Let(weft_flow *flow, LetFn fn,
                 decltype(weft_flow_let_value) add = weft_flow_let_value) {
    const auto call = [](weft_task *task, void *arg, weft_values *values) {
      return (*static_cast<LetFn *>(arg))(task, *values);
    };
    return add(flow, call, &lets_.emplace_back(std::move(fn)));
  }

  // Counts its runs in `calls`.
  weft_flow *Counted(weft_flow *flow, decltype(weft_flow_then) add = weft_flow_then) {
    return Then(flow, [this](weft_task *, weft_values &) { return calls++, WEFT_OK; }, add);
  }

  weft_runtime *runtime = nullptr;
  weft_group *host = nullptr;
  weft_event reported{};  // the first error that nobody waited for
  std::atomic<int> calls = 0;

 private:
  std::list<ThenFn> thens_;
  std::list<LetFn> lets_;
};

#endif  // WEFT_TESTS_FLOW_FIXTURE_H_
