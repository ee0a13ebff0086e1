// Seeded random flows, each with a plain sequential interpreter of itself.
#ifndef WEFT_TESTS_FLOW_PROGRAM_H_
#define WEFT_TESTS_FLOW_PROGRAM_H_

#include <weft/cuda.h>

#include <array>
#include <functional>
#include <optional>
#include <vector>

// The interpreter's state. Between steps a program always has one value.
struct Model {
  weft_status outcome = WEFT_OK;
  uint64_t value = 0;
  weft_group *group = nullptr;
  // Unknown where a branch raced with a request to stop.
  std::vector<std::optional<uint64_t>> cells;
};

struct Program {
  std::function<weft_flow *()> build;
  std::function<void(Model &)> interpret;
};

struct Machine {
  static constexpr size_t kCells = 1024;
  std::array<weft_device *, 2> devices;
  weft_group *host;
  uint64_t *cells;  // kCells that steps stir, and then kCells that stay as they are
};

Program RandomProgram(const Machine &machine, unsigned seed);

#endif  // WEFT_TESTS_FLOW_PROGRAM_H_
