#ifndef WEFT_RUNTIME_BASE_STATUS_H_
#define WEFT_RUNTIME_BASE_STATUS_H_

#include <weft/status.h>

WEFT__BEGIN

enum { WEFT__MESSAGE_SIZE = 512 };

// As weft_fail, but the message is kept however many errors there have been. It is for texts of
// which a process has few.
weft_status weft__fail_verbatim(weft_code code, int native, const char *message);

WEFT__END

#endif
