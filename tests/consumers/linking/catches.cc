// Tasks take turns on one worker while each handles, or unwinds for, an exception of its own. It
// uses only the C API. It is a plug-in or a program, as it is linked.
#include <weft/runtime.h>

#include <exception>

namespace {

struct ParksWhileUnwinding {
  ~ParksWhileUnwinding() { *right = !weft_yield(task) && std::uncaught_exceptions() == 1; }
  weft_task *task;
  bool *right;
};

weft_status Juggle(weft_task *task, void *, size_t index) {
  bool right = false;
  try {
    try {
      const ParksWhileUnwinding guard{task, &right};
      throw index;
    } catch (...) {
      WEFT_TRY(weft_sleep(task, WEFT_MILLISECOND));
      throw;
    }
  } catch (size_t thrown) {
    right = right && thrown == index;
  }
  return right ? WEFT_OK : weft_fail(WEFT_FAILED, 0, "task %zu met another's exception", index);
}

}  // namespace

extern "C" int run() {
  weft_runtime_options options = {};
  options.host.workers = 1;
  weft_runtime *runtime = nullptr;
  auto all = [](weft_task *task, void *) { return weft_fork_each(task, 16, Juggle, nullptr); };
  return weft_runtime_create(&options, &runtime) || weft_run(runtime, all, nullptr, nullptr) ||
         weft_runtime_destroy(runtime);
}

int main() {
  return run();
}
