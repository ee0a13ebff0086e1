#include "tools/testing/backend.h"

bool weft_test_simulated(void) {
  return true;
}
