#include "runtime/scheduler/probes.h"

#include <limits.h>

alignas(WEFT__LINE) uint32_t weft__probe_state;

void weft__freeze(void) {
  WEFT__OR(&weft__probe_state, WEFT__FROZEN);
  weft__heavy_barrier();
}

void weft__thaw(void) {
  WEFT__ADD(&weft__probe_state, WEFT__FROZEN);  // carries into the count
  weft__futex_wake(&weft__probe_state, INT_MAX);
}

// A later freeze has seen what this thread did before it came here, so snapshots cannot starve it.
void weft__await_thaw(void) {
  const uint32_t first = WEFT__LOAD(&weft__probe_state, ACQUIRE);  // both pair with weft__thaw
  for (uint32_t seen = first; seen & WEFT__FROZEN && (seen ^ first) < WEFT__FROZEN;
       seen = WEFT__LOAD(&weft__probe_state, ACQUIRE)) {
    weft__futex_wait(&weft__probe_state, seen, WEFT__NEVER);
  }
}
