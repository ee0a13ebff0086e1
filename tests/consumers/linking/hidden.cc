// Exceptions cross between a library, built with -DLIBRARY, and its program. Both hide their
// symbols.
#include <stdexcept>
#include <weft/runtime.hpp>

__attribute__((visibility("default"))) void SpawnThrower(weft::task task);
__attribute__((visibility("default"))) void ThrowStatus();

#ifdef LIBRARY

void SpawnThrower(weft::task task) {
  weft::spawn(task, [](weft::task) { throw std::out_of_range("from the library"); });
}

void ThrowStatus() {
  weft::check(weft_fail(WEFT_DEVICE, 7, "from the library"));
}

#else

int main() {
  weft::runtime runtime;
  int caught = 0;
  try {
    weft::run(runtime, [](weft::task task) { weft::scope_run(task, SpawnThrower); });
  } catch (const std::out_of_range &) {
    caught++;
  }
  try {
    weft::run(runtime, [](weft::task) { ThrowStatus(); });
  } catch (const weft::error &error) {
    caught += error.status()->native == 7;
  }
  return caught != 2;
}

#endif
