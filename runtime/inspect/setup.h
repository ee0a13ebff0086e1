#ifndef WEFT_RUNTIME_INSPECT_SETUP_H_
#define WEFT_RUNTIME_INSPECT_SETUP_H_

#include "runtime/scheduler/probes.h"

extern const struct weft__probes weft__inspect_probes;

// The first call acts on the environment variables of <weft/inspect.h>, and every call returns how
// that went. The first with `report_overflows` installs that report.
weft_status weft__inspect_set_up(bool report_overflows);

#endif
