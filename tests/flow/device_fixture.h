#ifndef WEFT_TESTS_FLOW_DEVICE_FIXTURE_H_
#define WEFT_TESTS_FLOW_DEVICE_FIXTURE_H_

#include <weft/cuda.h>

#include <array>
#include <cstring>

#include "tests/flow/fixture.h"
#include "tests/flow/kernel_args.h"
#include "tests/flow/test_kernels.h"

#define TEST_KERNEL(name) inline weft_kernel name##_kernel = {test_kernels, #name}
TEST_KERNEL(mix_in);
TEST_KERNEL(mix_two);
TEST_KERNEL(constant);
TEST_KERNEL(native);
TEST_KERNEL(store);
TEST_KERNEL(stir_one);
TEST_KERNEL(stir_plain);
TEST_KERNEL(increment);
TEST_KERNEL(relay);
TEST_KERNEL(higher);

inline constexpr weft_launch kOneThread = {dim3(1), dim3(1), 0};

// Two devices, or one twice, and zeroed pinned memory.
class DeviceFixture : public FlowFixture {
 protected:
  static constexpr size_t kCells = size_t{1} << 21;
  static constexpr size_t kMinCells = 5000;  // more than one block reduces

  void StartDevices(weft_runtime_options options, int streams, size_t cell_count = kMinCells) {
    Start(options);
    const weft_cuda_options cuda = {.streams = streams};
    ASSERT_OK(weft_cuda_enrol(runtime, &cuda));
    devices = {weft_device_at(runtime, 0), weft_device_at(runtime, weft_device_count(runtime) > 1)};
    gpu = weft_device_group(devices[0]);
    second_gpu = weft_device_group(devices[1]);
    ASSERT_OK(weft_device_push(devices[0]));
    ASSERT_OK(weft_memory_alloc(nullptr, nullptr, WEFT_MEMORY_PINNED, cell_count * sizeof *cells,
                                reinterpret_cast<void **>(&cells)));
    ASSERT_OK(weft_device_pop());
    std::memset(cells, 0, cell_count * sizeof *cells);
    // Each device keeps the memory of its first reduction.
    for (weft_group *group : {gpu, second_gpu})
      ASSERT_EQ(Wait(weft_flow_reduce(Just(0), cells, kMinCells, WEFT_U64, WEFT_SUM), group),
                "(0)");
    own_bytes_ = BytesUsed();
  }

  void ExpectMemoryReturned() const { EXPECT_EQ(BytesUsed(), own_bytes_); }

  static weft_flow *Constant(uint64_t value) {
    return weft_flow_then_kernel(weft_flow_just(nullptr), &constant_kernel, WEFT_ARGUMENT(value));
  }

  // Adds one to `count` cells.
  weft_flow *Increment(weft_flow *flow, size_t count = 1) {
    const weft_bulk bulk = {count, &increment_kernel, WEFT_ARGUMENT(cells)};
    return weft_flow_bulk_kernel(flow, &bulk);
  }

  std::array<weft_device *, 2> devices{};
  weft_group *gpu = nullptr;
  weft_group *second_gpu = nullptr;
  uint64_t *cells = nullptr;

 private:
  [[nodiscard]] size_t BytesUsed() const {
    return weft_memory_used(devices[0]) + weft_memory_used(devices[1]);
  }

  size_t own_bytes_ = 0;
};

#endif  // WEFT_TESTS_FLOW_DEVICE_FIXTURE_H_
