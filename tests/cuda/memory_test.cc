// Memory, copies and buffers.
#include <array>
#include <atomic>
#include <numeric>
#include <random>

#include "tests/cuda/fixture.h"

namespace {

constexpr std::array kKinds = {WEFT_MEMORY_DEVICE, WEFT_MEMORY_PINNED, WEFT_MEMORY_MANAGED};

TEST_P(Devices, DataGoesRoundEveryDeviceAndKindOfMemory) {
  constexpr size_t kWords = 1000;
  constexpr size_t kBytes = kWords * sizeof(uint64_t);
  const Rig rig(GetParam());
  uint64_t *source = rig.Words(kWords);
  uint64_t *result = rig.Words(kWords);
  std::iota(source, source + kWords, 0);
  const int hops = 3 * rig.count() + 1;
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    void *from = nullptr;
    weft_completion before = {};
    for (int i = 0; i < hops; i++) {
      weft_stream stream;
      void *to = nullptr;
      WEFT_TRY(weft_device_move(task, rig.device(i)));
      WEFT_TRY(Acquire(task, &stream));
      WEFT_TRY(
          weft_memory_alloc(task, &stream, kKinds.at(static_cast<size_t>(i) % 3), kBytes, &to));
      WEFT_TRY(weft_stream_after(&stream, before));
      WEFT_TRY(weft_memory_copy(&stream, to, from ? from : source, kBytes));
      WEFT_TRY(weft_memory_free(&stream, std::exchange(from, to)));
      WEFT_TRY(Mix(stream, static_cast<uint64_t *>(to), {.add = 1}));
      WEFT_TRY(weft_memory_copy(&stream, result, to, kBytes));
      WEFT_TRY(weft_stream_leave(&stream, &before));
    }
    WEFT_TRY(weft_completion_wait(task, before));
    return weft_memory_free(nullptr, from);
  }));
  source[0] = static_cast<uint64_t>(hops);
  EXPECT_TRUE(std::equal(source, source + kWords, result));
  for (int i = 0; i < rig.count(); i++)
    EXPECT_EQ(weft_memory_used(rig.device(i)), i ? 0 : 2 * kBytes);
}

TEST_P(Devices, MemoryStaysUnderItsCap) {
  const Rig rig(GetParam(), {.memory_cap = 1000});
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) -> weft_status {
    void *first = nullptr;
    void *second = nullptr;
    const auto allocate = [&](size_t bytes, void **data) {
      return weft_memory_alloc(task, nullptr, WEFT_MEMORY_DEVICE, bytes, data);
    };
    WEFT_TRY(allocate(0, &first));
    EXPECT_EQ(first, nullptr);
    WEFT_TRY(allocate(600, &first));
    EXPECT_ERROR(allocate(401, &second), WEFT_FULL, "cap of 1000");
    EXPECT_ERROR(allocate(SIZE_MAX, &second), WEFT_FULL, "cap of 1000");
    WEFT_TRY(allocate(400, &second));
    WEFT_TRY(weft_memory_free(nullptr, first));
    EXPECT_ERROR(weft_memory_free(nullptr, first), WEFT_INVALID, "already freed");
    EXPECT_EQ(weft_memory_used(rig.device(1)), 400);
    return weft_memory_trim(task, rig.device(1));
  }));
}

TEST_P(Devices, RunningOutOfMemoryIsAnErrorAndNothingMore) {
  const Rig rig(GetParam());
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) {
    weft_buffer *buffer = nullptr;
    EXPECT_ERROR(weft_buffer_create(task, WEFT_MEMORY_DEVICE, size_t{1} << 42, &buffer),
                 WEFT_NO_MEMORY, "cudaMallocFromPoolAsync");
    EXPECT_EQ(weft_memory_used(rig.device(0)), 0);
    return weft_buffer_destroy(task, buffer);
  }));
}

TEST_P(Devices, TheUsersAllocatorServesMemoryBuffersAndWorkspaces) {
  static std::atomic<size_t> out;
  const weft_allocator allocator = {
      .allocate =
          [](void *, weft_allocation *allocation, cudaStream_t stream) {
            EXPECT_EQ(CudaDevice(), weft_device_ordinal(allocation->device));
            out += allocation->bytes;
            return weft_cuda(cudaMallocAsync(&allocation->data, allocation->bytes, stream));
          },
      .free =
          [](void *, const weft_allocation *allocation, cudaStream_t stream) {
            out -= allocation->bytes;
            EXPECT_EQ(cudaFreeAsync(allocation->data, stream), cudaSuccess);
          }};
  const weft_handle_type type = {.workspace_bytes = 100,
                                 .create = [](void *, void **) -> weft_status { return WEFT_OK; }};
  Rig rig(GetParam(), {.allocator = allocator});
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) {
    void *data = nullptr;
    weft_buffer *buffer = nullptr;
    weft_handle_lease lease;
    WEFT_TRY(weft_memory_alloc(task, nullptr, WEFT_MEMORY_DEVICE, 1, &data));
    WEFT_TRY(weft_buffer_create(task, WEFT_MEMORY_DEVICE, 10, &buffer));
    WEFT_TRY(weft_handle_acquire(task, &type, WEFT_FOREVER, &lease));
    EXPECT_EQ(out, 111);
    return weft_buffer_destroy(task, buffer);
  }));
  EXPECT_EQ(out, 101);
  rig.Destroy();
  EXPECT_EQ(out, 0);
}

// A buffer of one word that the host can read.
class Cell {
 public:
  explicit Cell(const Rig &rig) : word_(rig.Words()) {
    EXPECT_OK(weft_buffer_wrap(word_, sizeof *word_, &buffer_));
  }
  Cell(const Cell &) = delete;
  Cell &operator=(const Cell &) = delete;
  ~Cell() { EXPECT_OK(weft_buffer_destroy(nullptr, buffer_)); }
  [[nodiscard]] uint64_t *word() const { return word_; }
  [[nodiscard]] weft_buffer *buffer() const { return buffer_; }
  [[nodiscard]] weft_use read() const { return {buffer_, WEFT_READ}; }
  [[nodiscard]] weft_use write() const { return {buffer_, WEFT_WRITE}; }

 private:
  uint64_t *word_;
  weft_buffer *buffer_ = nullptr;
};

weft_status Use(weft_task *task, weft_stream *stream, std::initializer_list<weft_use> uses) {
  WEFT_TRY(Acquire(task, stream));
  return weft_buffer_use(task, stream, uses.begin(), uses.size());
}

TEST_P(Devices, ARandomProgramOnBuffersGivesItsSequentialResult) {
  const Rig rig(GetParam(), {.streams = 16});
  const std::array cells = {Cell(rig), Cell(rig), Cell(rig), Cell(rig), Cell(rig), Cell(rig)};
  std::array<uint64_t, cells.size()> expected{};
  std::mt19937 random(static_cast<unsigned>(GetParam().devices));
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    for (uint64_t step = 0; step < 400; step++) {
      // Cell 0 is seldom written, so its readers pile up.
      const size_t out = step % 97 ? 1 + random() % (cells.size() - 1) : 0;
      const size_t plus = random() % cells.size();
      expected.at(out) = expected.at(out) * 31 + expected.at(plus) - expected[0] + step;
      weft_stream stream;
      WEFT_TRY(weft_device_push(rig.device(static_cast<int>(random() % 8))));
      WEFT_TRY(Use(task, &stream, {cells.at(plus).read(), cells.at(out).write(), cells[0].read()}));
      WEFT_TRY(
          Mix(stream, cells.at(out).word(), {31, cells.at(plus).word(), cells[0].word(), step}));
      WEFT_TRY(weft_stream_release(task, &stream));
      WEFT_TRY(weft_device_pop());
      if (step % 150 != 149) continue;
      WEFT_TRY(weft_buffer_wait(task, cells.at(plus).buffer(), WEFT_WRITE));
      *cells.at(plus).word() = expected.at(plus) = step;
    }
    for (size_t i = 0; i < cells.size(); i++) {
      WEFT_TRY(weft_buffer_wait(task, cells.at(i).buffer(), WEFT_READ));
      EXPECT_EQ(*cells.at(i).word(), expected.at(i)) << i;
    }
    return WEFT_OK;
  }));
}

TEST_P(Devices, RacingTasksTakeWholeTurnsAtSeveralBuffers) {
  constexpr int kTasks = 150;
  const Rig rig(GetParam(), {.streams = 4});
  const std::array cells = {Cell(rig), Cell(rig)};
  uint64_t *differences = rig.Words(kTasks);
  const auto work = [&](weft_task *task, int i) -> weft_status {
    const Cell &a = cells.at(i % 2 ? 0 : 1);
    const Cell &b = cells.at(i % 2 ? 1 : 0);
    weft_stream stream;
    if (i % 3 == 0) {
      WEFT_TRY(Use(task, &stream, {a.read(), b.read()}));
      return Mix(stream, differences + i, {.plus = a.word(), .minus = b.word()});
    }
    WEFT_TRY(Use(task, &stream, {a.write(), b.write()}));
    WEFT_TRY(Mix(stream, a.word(), {.add = 1}));
    WEFT_TRY(weft_yield(task));
    return Mix(stream, b.word(), {.add = 1});
  };
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    for (int i = 0; i < kTasks; i++)
      WEFT_TRY(Spawn(task, [&, i](weft_task *t) { return work(t, i); }, {.group = rig.group(i)}));
    return WEFT_OK;
  }));
  for (const Cell &cell : cells) EXPECT_EQ(*cell.word(), kTasks / 3 * 2);
  EXPECT_EQ(std::count(differences, differences + kTasks, 0), kTasks);
}

TEST_P(Devices, ReadersRunSideBySideAndAWriterWaitsForThemAll) {
  const Rig rig(GetParam());
  Gate gate(rig);
  const Cell cell(rig);
  uint64_t *seen = rig.Words(2);
  *cell.word() = 1;
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    weft_stream stream;
    WEFT_TRY(Use(task, &stream, {cell.read()}));
    WEFT_TRY(gate.Block(stream));
    WEFT_TRY(Mix(stream, seen, {.plus = cell.word()}));
    WEFT_TRY(weft_stream_release(task, &stream));
    WEFT_TRY(weft_device_move(task, rig.device(1)));
    WEFT_TRY(Use(task, &stream, {cell.read()}));
    WEFT_TRY(Mix(stream, seen + 1, {.plus = cell.word()}));
    const bool can_finish = rig.count() > 1 || !gate.stops_whole_device();
    WEFT_TRY(can_finish ? weft_stream_finish(task, &stream) : weft_stream_release(task, &stream));
    EXPECT_EQ(seen[0], 0);
    WEFT_TRY(Use(task, &stream, {cell.write()}));
    WEFT_TRY(Append(stream, cell.word(), 2));
    gate.OpenSoon();
    return WEFT_OK;
  }));
  EXPECT_EQ(seen[0], 1);
  EXPECT_EQ(seen[1], 1);
  EXPECT_EQ(*cell.word(), 12);
}

TEST_P(Devices, ABufferIsFreedAfterItsLastUse) {
  const Rig rig(GetParam());
  Gate gate(rig);
  uint64_t *seen = rig.Words();
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) -> weft_status {
    weft_buffer *buffer = nullptr;
    WEFT_TRY(weft_buffer_create(task, WEFT_MEMORY_DEVICE, sizeof *seen, &buffer));
    auto *word = static_cast<uint64_t *>(weft_buffer_data(buffer));
    weft_stream stream;
    WEFT_TRY(Use(task, &stream, {{buffer, WEFT_WRITE}}));
    WEFT_TRY(Mix(stream, word, {.scale = 0, .add = 7}));
    WEFT_TRY(weft_stream_release(task, &stream));
    WEFT_TRY(weft_device_move(task, rig.device(0)));
    WEFT_TRY(Use(task, &stream, {{buffer, WEFT_READ}}));
    WEFT_TRY(gate.Block(stream));
    WEFT_TRY(weft_memory_copy(&stream, seen, word, weft_buffer_size(buffer)));
    WEFT_TRY(weft_stream_release(task, &stream));
    gate.OpenSoon();
    WEFT_TRY(weft_buffer_destroy(task, buffer));
    EXPECT_EQ(*seen, 7);
    return WEFT_OK;
  }));
}

TEST_P(Devices, MisuseOfABufferIsNamedAndDoesNotHang) {
  const Rig rig(GetParam());
  const Cell cell(rig);
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    weft_stream first;
    weft_stream second;
    WEFT_TRY(Use(task, &first, {cell.read()}));
    const std::vector many(WEFT_MAX_USES + 1, cell.read());
    EXPECT_ERROR(weft_buffer_use(task, &first, many.data(), 1), WEFT_INVALID, "already named");
    EXPECT_ERROR(Use(task, &second, {{cell.buffer(), {}}}), WEFT_INVALID, "use 0 needs");
    EXPECT_ERROR(weft_buffer_use(task, &second, many.data(), many.size()), WEFT_FULL, "up to 64");
    EXPECT_ERROR(Use(task, &second, {cell.write()}), WEFT_INVALID, "wait for itself");
    EXPECT_ERROR(weft_buffer_wait(task, cell.buffer(), WEFT_WRITE), WEFT_INVALID, "for itself");
    EXPECT_ERROR(weft_buffer_destroy(task, cell.buffer()), WEFT_INVALID, "wait for itself");
    return weft_buffer_use(task, &second, many.data(), WEFT_MAX_USES);
  }));
}

}  // namespace
