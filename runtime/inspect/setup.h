#ifndef WEFT_RUNTIME_INSPECT_SETUP_H_
#define WEFT_RUNTIME_INSPECT_SETUP_H_

#include <weft/status.h>

// The first call installs the overflow report, and acts on the environment variables of
// <weft/inspect.h>. Every call returns how that went.
weft_status weft__inspect_set_up(void);

#endif
