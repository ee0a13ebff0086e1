// Tells a weft_device_test which of its two variants is running.
#ifndef WEFT_TOOLS_TESTING_BACKEND_H_
#define WEFT_TOOLS_TESTING_BACKEND_H_

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

bool weft_test_simulated(void);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_TOOLS_TESTING_BACKEND_H_
