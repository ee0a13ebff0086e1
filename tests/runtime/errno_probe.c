#include "tests/runtime/errno_probe.h"

#include <unistd.h>

weft_status probe_errno(weft_task *task, weft_group *group, int value, struct errno_probe *probe) {
  errno = value;
  WEFT_TRY(weft_move(task, group));
  probe->after_move = errno;
  close(-1);
  probe->after_failing_call = errno;
  return WEFT_OK;
}
