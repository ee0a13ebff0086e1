// WEFT_FLOW_SEEDS=N runs N programs under each schedule.
#include <cstdlib>
#include <map>
#include <numeric>

#include "tests/flow/device_fixture.h"
#include "tests/flow/failing_malloc.h"
#include "tests/flow/program.h"

namespace {

class RandomFlow : public DeviceFixture {
 protected:
  void Open(int workers, int streams) {
    StartDevices({.host = {.workers = workers},
                  .schedule = workers ? WEFT_SCHEDULE_PARALLEL : WEFT_SCHEDULE_RANDOM},
                 streams);
    machine = {devices, host, cells};
    std::iota(cells + Machine::kCells, cells + 2 * Machine::kCells, 0);
  }

  // What the interpreter makes of the program. Clears the cells.
  std::string Interpret(const Program &program) {
    std::fill_n(cells, Machine::kCells, 0);
    model = {.group = host};
    model.cells.assign(Machine::kCells, uint64_t{0});
    program.interpret(model);
    return Describe(model.outcome, {1, {{.u64 = model.value}}});
  }

  void ExpectCells() {
    for (size_t i = 0; i < Machine::kCells; i++)
      ASSERT_EQ(cells[i], model.cells[i].value_or(cells[i])) << "cell " << i;
  }

  Machine machine{};
  Model model;
};

TEST_F(RandomFlow, AgreesWithTheInterpreter) {
  const char *asked = std::getenv("WEFT_FLOW_SEEDS");
  const auto each = static_cast<unsigned>(asked ? std::strtoul(asked, nullptr, 10) : 60);
  unsigned seed = 0;
  std::map<char, unsigned> kinds;
  for (const auto &[workers, streams] : {std::pair{0, 2}, {1, 1}, {4, 8}}) {
    Open(workers, streams);
    for (unsigned i = 0; i < each && !HasFailure(); i++) {
      SCOPED_TRACE("seed " + std::to_string(++seed));
      const Program program = RandomProgram(machine, seed);
      const std::string expected = Interpret(program);
      EXPECT_EQ(Wait(program.build()), expected);
      ExpectCells();
      ExpectMemoryReturned();
      kinds[expected[0]]++;
    }
  }
  EXPECT_EQ(kinds.size(), 3) << "values, errors and stops must all occur";
}

// ASan finds what leaks on the host.
TEST_F(RandomFlow, EachAllocationMayFail) {
  Open(0, 2);
  int failures = 0;
  for (unsigned seed = 1; seed <= 20 && !HasFailure(); seed++) {
    const Program program = RandomProgram(machine, seed);
    // The simulator allocates for each launch, so long programs are sampled.
    for (long nth = 1; !HasFailure(); nth += 1 + nth / 64 * (nth / 8)) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ", allocation " + std::to_string(nth));
      const std::string expected = Interpret(program);
      weft_values values;
      fail_malloc(nth);
      const weft_status status = weft_flow_sync_wait(nullptr, host, program.build(), &values);
      const bool reached = fail_malloc(0) <= 0;
      ExpectMemoryReturned();
      // A handler may turn the failure into any other outcome.
      failures += weft_status_code(status) == WEFT_NO_MEMORY;
      if (reached) continue;
      EXPECT_EQ(Describe(status, values), expected);
      ExpectCells();
      break;
    }
  }
  EXPECT_GT(failures, 200);
}

}  // namespace
