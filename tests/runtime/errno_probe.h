// The part of the errno test that must be optimized, which the C++ of tests is not.
#ifndef WEFT_TESTS_RUNTIME_ERRNO_PROBE_H_
#define WEFT_TESTS_RUNTIME_ERRNO_PROBE_H_

#include <weft/runtime.h>

WEFT__BEGIN

struct errno_probe {
  int after_move;
  int after_failing_call;
};

// Sets errno to `value`, moves to `group`, and closes a descriptor that does not exist.
weft_status probe_errno(weft_task *task, weft_group *group, int value, struct errno_probe *probe);

WEFT__END

#endif
