// Enrolment, selection, the last error, kernels and extensions.
#include <array>
#include <atomic>

#include "tests/cuda/fixture.h"
#include "tests/cuda/kernels.h"
#include "tests/cuda/machine.h"

namespace {

void ExpectOn(weft_device *device) {
  EXPECT_EQ(weft_device_current(), device);
  EXPECT_EQ(CudaDevice(), weft_device_ordinal(device));
}

TEST_P(Devices, EnrolsEveryDeviceWithAGroupEach) {
  const Rig rig(GetParam());
  int present = 0;
  ASSERT_EQ(cudaGetDeviceCount(&present), cudaSuccess);
  EXPECT_EQ(rig.count(), present);
  EXPECT_EQ(weft_device_default(rig.runtime()), rig.device(0));
  EXPECT_EQ(weft_device_at(rig.runtime(), present), nullptr);
  EXPECT_FALSE(weft_device_is_enrolled(rig.runtime(), present));
  for (int i = 0; i < present; i++) {
    EXPECT_TRUE(weft_device_is_enrolled(rig.runtime(), i));
    EXPECT_OK(rig.OnDevice(i, [&](weft_task *task) {
      EXPECT_EQ(weft_task_device(task), rig.device(i));
      return Spawn(task, [&](weft_task *) {
        ExpectOn(rig.device(i));
        return WEFT_OK;
      });
    }));
  }
  EXPECT_EQ(weft_device_current(), nullptr);
}

TEST_P(Devices, EnrolsAListWithADefault) {
  int last = 0;
  machine_reset(GetParam().devices, GetParam().schedule, 0);
  ASSERT_EQ(cudaGetDeviceCount(&last), cudaSuccess);
  const std::array list = {--last, 0};
  const Rig rig(
      GetParam(),
      {.devices = list.data(), .device_count = last ? 2U : 1U, .default_device = &list[1]});
  EXPECT_EQ(weft_device_ordinal(rig.device(0)), last);
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    EXPECT_EQ(weft_task_device(task), nullptr);
    WEFT_TRY(weft_device_move(task, nullptr));
    EXPECT_EQ(weft_device_ordinal(weft_task_device(task)), 0);
    return WEFT_OK;
  }));
  weft_device *found = nullptr;
  EXPECT_ERROR(weft_device_find(rig.runtime(), 99, &found), WEFT_UNAVAILABLE, "99 is not enrolled");
}

TEST(Enrolment, NamesWhatIsWrongAndCanBeTriedAgain) {
  machine_reset(2, WEFT_SCHEDULE_PARALLEL, 0);
  weft_runtime *runtime = nullptr;
  EXPECT_OK(weft_runtime_create(nullptr, &runtime));
  const auto enrol = [&](weft_cuda_options options) { return weft_cuda_enrol(runtime, &options); };
  const std::array list = {0, 0, 99};
  EXPECT_ERROR(enrol({.devices = list.data(), .device_count = 2}), WEFT_INVALID, "listed twice");
  EXPECT_ERROR(enrol({.devices = &list[1], .device_count = 2}), WEFT_UNAVAILABLE, "no device 99");
  EXPECT_ERROR(enrol({.devices = list.data()}), WEFT_INVALID, "device_count");
  EXPECT_ERROR(enrol({.default_device = &list[2]}), WEFT_INVALID, "default device, 99");
  EXPECT_ERROR(enrol({.workers = -1}), WEFT_INVALID, "workers");
  EXPECT_ERROR(enrol({.streams = WEFT_MAX_STREAMS + 1}), WEFT_INVALID, "streams");
  EXPECT_ERROR(enrol({.handles = -1}), WEFT_INVALID, "handles");
  EXPECT_ERROR(enrol({.allocator = {.free = [](void *, const weft_allocation *, cudaStream_t) {}}}),
               WEFT_INVALID, "allocate");
  EXPECT_EQ(weft_device_default(runtime), nullptr);
  const weft_fn move = [](weft_task *task, void *) { return weft_device_move(task, nullptr); };
  EXPECT_ERROR(weft_run(runtime, move, nullptr, nullptr), WEFT_UNAVAILABLE, "no device");
  EXPECT_OK(enrol({}));
  EXPECT_ERROR(enrol({}), WEFT_INVALID, "already");
  EXPECT_OK(weft_runtime_destroy(runtime));
}

TEST_P(Devices, PushesFollowATaskAcrossParksAndMoves) {
  const Rig rig(GetParam());
  const auto wander = [&](weft_task *task, int i) -> weft_status {
    EXPECT_EQ(weft_device_current(), nullptr);
    WEFT_TRY(weft_device_push(rig.device(i)));
    WEFT_TRY(weft_device_push(rig.device(i + 1)));
    WEFT_TRY(weft_yield(task));
    ExpectOn(rig.device(i + 1));
    WEFT_TRY(weft_device_move(task, rig.device(i + 2)));
    ExpectOn(rig.device(i + 1));
    WEFT_TRY(weft_device_pop());
    ExpectOn(rig.device(i));
    WEFT_TRY(weft_device_pop());
    ExpectOn(rig.device(i + 2));
    EXPECT_ERROR(weft_device_pop(), WEFT_INVALID, "no device is pushed");
    return weft_device_push(rig.device(i + 3));  // ends with the task
  };
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    for (int i = 0; i < 64; i++)
      WEFT_TRY(Spawn(task, [&, i](weft_task *child) { return wander(child, i); }));
    return WEFT_OK;
  }));
}

TEST_P(Devices, AnOutsideThreadsPushesAreItsOwn) {
  const Rig rig(GetParam());
  for (int i = 0; i < WEFT_MAX_SELECTIONS; i++) EXPECT_OK(weft_device_push(rig.device(1)));
  EXPECT_ERROR(weft_device_push(rig.device(0)), WEFT_FULL, "already pushed");
  EXPECT_ERROR(weft_device_push(nullptr), WEFT_INVALID, "NULL");
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    EXPECT_EQ(weft_device_current(), nullptr);
    WEFT_TRY(weft_device_move(task, rig.device(0)));
    ExpectOn(rig.device(0));
    return WEFT_OK;
  }));
  ExpectOn(rig.device(1));
  for (int i = 0; i < WEFT_MAX_SELECTIONS; i++) EXPECT_OK(weft_device_pop());
  EXPECT_EQ(weft_device_current(), nullptr);
}

TEST_P(Devices, AStraySetDeviceDoesNotReachTheNextTask) {
  const Rig rig(GetParam(), {.workers = 1});
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    for (int i = 0; i < 16; i++) {
      WEFT_TRY(Spawn(task, [&](weft_task *) {
        ExpectOn(rig.device(0));
        return weft_cuda(cudaSetDevice(weft_device_ordinal(rig.device(1))));
      }));
    }
    return WEFT_OK;
  }));
}

TEST_P(Devices, ALaunchErrorGoesToItsOwnTask) {
  const Rig rig(GetParam(), {.workers = 1});
  std::array<weft_event, 48> done{};
  const auto work = [&](weft_task *task, size_t i) -> weft_status {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    if (i % 8 == 4) WEFT_TRY(weft_device_push(rig.device(0)));
    if (i % 2 == 0) LaunchBadly(stream);
    if (i % 3 != 0) WEFT_TRY(weft_yield(task));
    return i % 4 < 2 ? weft_stream_finish(task, &stream) : WEFT_OK;
  };
  const Body spawn_all = [&](weft_task *task) -> weft_status {
    for (size_t i = 0; i < done.size(); i++)
      WEFT_TRY(Spawn(task, [&, i](weft_task *t) { return work(t, i); }, {.done = &done.at(i)}));
    return WEFT_OK;
  };
  EXPECT_ERROR(
      rig.OnDevice(0, [&](weft_task *t) { return Scope(t, spawn_all, {.keep_going = true}); }),
      WEFT_DEVICE, "launch");
  for (size_t i = 0; i < done.size(); i++) {
    EXPECT_EQ(weft_status_code(weft_event_wait(nullptr, &done.at(i), WEFT_NO_WAIT)),
              i % 2 ? WEFT_SUCCESS : WEFT_DEVICE)
        << i;
  }
  EXPECT_OK(weft_device_fault(rig.device(0)));
}

TEST_P(Devices, AHostTaskKeepsItsLaunchErrorAfterItPops) {
  const Rig rig(GetParam());
  const Body work = [&](weft_task *task) -> weft_status {
    WEFT_TRY(weft_device_push(rig.device(1)));
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    LaunchBadly(stream);
    WEFT_TRY(weft_device_pop());
    return weft_yield(task);
  };
  EXPECT_ERROR(rig.OnHost(work), WEFT_DEVICE, "launch");
}

TEST_P(Devices, KernelErrorsNameTheKernelAndCanBeHandled) {
  const Rig rig(GetParam());
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    weft_kernel missing = {.image = kernels, .name = "missing"};
    weft_kernel real = {.image = kernels, .name = "wait_for"};
    weft_kernel blank = {};
    void *gate = nullptr;
    void *args = static_cast<void *>(&gate);
    EXPECT_ERROR(weft_kernel_launch(&stream, &missing, {}, &args), WEFT_DEVICE, "kernel missing");
    EXPECT_ERROR(weft_kernel_launch(&stream, &blank, {}, &args), WEFT_INVALID, "image");
    EXPECT_ERROR(weft_kernel_launch(&stream, &real, {.block = {4096}}, &args), WEFT_DEVICE,
                 "kernel wait_for: cudaLaunchKernel on device 0");
    return weft_stream_finish(task, &stream);
  }));
}

std::atomic<int> creations;
std::vector<int> destructions;

constexpr weft_device_extension kInner = {
    .create =
        [](weft_task *task, weft_device *device, void **state) {
          ExpectOn(device);
          if (creations++ == 0) return weft_fail(WEFT_FAILED, 0, "not this time");
          return weft_memory_alloc(task, nullptr, WEFT_MEMORY_DEVICE, 8, state);
        },
    .destroy =
        [](weft_device *device, void *state) {
          ExpectOn(device);
          EXPECT_OK(weft_memory_free(nullptr, state));
          destructions.push_back(1);
        }};

// Keeps a stream until the end.
constexpr weft_device_extension kOuter = {
    .create = [](weft_task *task, weft_device *device, void **state) -> weft_status {
      WEFT_TRY(weft_device_state(task, device, &kInner, state));
      auto *stream = new weft_stream;
      *state = stream;
      WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_LOW, WEFT_NO_WAIT, stream));
      return weft_lease_detach(&stream->lease);
    },
    .destroy =
        [](weft_device *, void *state) {
          EXPECT_OK(weft_stream_release(nullptr, static_cast<weft_stream *>(state)));
          delete static_cast<weft_stream *>(state);
          destructions.push_back(2);
        }};

TEST_P(Devices, AnExtensionIsMadeOnceAndDestroyedBeforeWhatItUses) {
  Rig rig(GetParam());
  creations = 0;
  destructions.clear();
  std::array<void *, 16> states{};
  EXPECT_ERROR(weft_device_state(nullptr, rig.device(1), &kOuter, states.data()), WEFT_FAILED,
               "not this time");
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    for (void *&state : states) {
      WEFT_TRY(Spawn(task, [&](weft_task *t) {
        return weft_device_state(t, rig.device(1), &kOuter, &state);
      }));
    }
    return WEFT_OK;
  }));
  EXPECT_EQ(creations, 2);
  for (void *state : states) EXPECT_EQ(state, states[0]);
  rig.Destroy();
  EXPECT_EQ(destructions, (std::vector{2, 1}));
}

}  // namespace
