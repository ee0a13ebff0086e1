// Pools of handles, and cuBLAS's.
#include <weft/blas_lease.h>

#include <array>
#include <atomic>

#include "tests/cuda/fixture.h"

namespace {

struct Library {
  std::atomic<int> creations, resets, destructions;
  std::atomic<bool> refuses;
};

// A handle is the ordinal of the device that it was made on.
weft_handle_type TypeOf(Library *library, int count) {
  return {.name = "test handles",
          .count = count,
          .workspace_bytes = 256,
          .create = [](void *arg, void **handle) -> weft_status {
            if (static_cast<Library *>(arg)->refuses) return weft_fail(WEFT_LIBRARY, 3, "refused");
            static_cast<Library *>(arg)->creations++;
            *handle = new int(CudaDevice());
            return WEFT_OK;
          },
          .reset = [](void *arg, const weft_handle_lease *lease) -> weft_status {
            static_cast<Library *>(arg)->resets++;
            EXPECT_EQ(*static_cast<int *>(lease->handle), CudaDevice());
            return weft_cuda(
                cudaMemsetAsync(lease->workspace, 0, lease->workspace_bytes, lease->stream.cuda));
          },
          .destroy =
              [](void *arg, void *handle) {
                static_cast<Library *>(arg)->destructions++;
                EXPECT_EQ(*static_cast<int *>(handle), CudaDevice());
                delete static_cast<int *>(handle);
              },
          .arg = library};
}

TEST_P(Devices, HandlesAreMadeOnceAndResetAtEveryGrant) {
  constexpr int kTasks = 64;
  Library library;
  const weft_handle_type type = TypeOf(&library, 2);
  Rig rig(GetParam());
  const Body work = [&](weft_task *task) {
    weft_handle_lease lease;
    return weft_handle_acquire(task, &type, WEFT_FOREVER, &lease);
  };
  library.refuses = true;
  for (int i = 0; i < 3; i++) EXPECT_ERROR(rig.OnDevice(0, work), WEFT_LIBRARY, "refused");
  library.refuses = false;
  EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
    for (int i = 0; i < kTasks; i++) WEFT_TRY(Spawn(task, work, {.group = rig.group(i)}));
    return WEFT_OK;
  }));
  EXPECT_LE(library.creations, 2 * rig.count());
  EXPECT_EQ(library.resets, kTasks);
  rig.Destroy();
  EXPECT_EQ(library.destructions, library.creations);
}

TEST_P(Devices, MisuseOfAHandlePoolIsNamed) {
  Library library;
  const weft_handle_type type = TypeOf(&library, 1);
  const weft_handle_type negative = TypeOf(&library, -1);
  const weft_handle_type blank = {};
  const Rig rig(GetParam());
  weft_handle_lease lease;
  weft_pool *pool = nullptr;
  EXPECT_ERROR(weft_handle_acquire(nullptr, &type, 0, &lease), WEFT_INVALID, "current device");
  EXPECT_ERROR(weft_handle_pool(rig.device(0), &negative, &pool), WEFT_INVALID, "not -1");
  EXPECT_ERROR(weft_handle_pool(rig.device(0), &blank, &pool), WEFT_INVALID, "create");
  EXPECT_OK(weft_handle_pool(rig.device(0), &type, &pool));
  const Body open = [&](weft_task *task) {
    weft_blas_lease blas;
    EXPECT_ERROR(weft_blas_open(weft_task_lease(task), &blas), WEFT_INVALID, "type of handle");
    EXPECT_ERROR(weft_stream_open(weft_task_lease(task), &blas.stream), WEFT_INVALID, "of streams");
    return weft_handle_open(&type, weft_task_lease(task), &lease);
  };
  EXPECT_OK(rig.OnDevice(0, open, {.needs = pool}));
}

// As a 1 by 1 product.
weft_status Square(const weft_blas_lease &lease, const double *in, double *out) {
  const double one = 1;
  const double zero = 0;
  return weft_cublas(cublasDgemm(lease.handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, in, 1, in,
                                 1, &zero, out, 1));
}

double *Doubles(const Rig &rig, size_t count) {
  return static_cast<double *>(static_cast<void *>(rig.Words(count)));
}

TEST_P(Devices, EveryGrantFindsCublasAsNew) {
  const Rig rig(GetParam(), {.handles = 1});
  double *numbers = Doubles(rig, 2);
  numbers[0] = 3;
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) -> weft_status {
    weft_blas_lease lease;
    WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
    WEFT_TRY(weft_cublas(cublasSetStream(lease.handle, nullptr)));
    WEFT_TRY(weft_cublas(cublasSetPointerMode(lease.handle, CUBLAS_POINTER_MODE_DEVICE)));
    WEFT_TRY(weft_cublas(cublasSetMathMode(lease.handle, CUBLAS_TF32_TENSOR_OP_MATH)));
    WEFT_TRY(weft_cublas(cublasSetAtomicsMode(lease.handle, CUBLAS_ATOMICS_ALLOWED)));
    WEFT_TRY(weft_cublas(cublasSetSmCountTarget(lease.handle, 1)));
    WEFT_TRY(weft_blas_release(task, &lease));

    WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
    cudaStream_t stream = nullptr;
    cublasPointerMode_t pointers{};
    cublasMath_t math{};
    cublasAtomicsMode_t atomics{};
    int multiprocessors = -1;
    WEFT_TRY(weft_cublas(cublasGetStream(lease.handle, &stream)));
    WEFT_TRY(weft_cublas(cublasGetPointerMode(lease.handle, &pointers)));
    WEFT_TRY(weft_cublas(cublasGetMathMode(lease.handle, &math)));
    WEFT_TRY(weft_cublas(cublasGetAtomicsMode(lease.handle, &atomics)));
    WEFT_TRY(weft_cublas(cublasGetSmCountTarget(lease.handle, &multiprocessors)));
    EXPECT_EQ(stream, lease.stream.cuda);
    EXPECT_EQ(pointers, CUBLAS_POINTER_MODE_HOST);
    EXPECT_EQ(math, CUBLAS_DEFAULT_MATH);
    EXPECT_EQ(atomics, CUBLAS_ATOMICS_NOT_ALLOWED);
    EXPECT_EQ(multiprocessors, 0);
    EXPECT_ERROR(weft_cublas(cublasSetSmCountTarget(lease.handle, -1)), WEFT_LIBRARY,
                 "CUBLAS_STATUS_INVALID_VALUE");
    WEFT_TRY(Square(lease, numbers, numbers + 1));
    return weft_blas_finish(task, &lease);
  }));
  EXPECT_EQ(numbers[1], 9);
}

TEST_P(Devices, TheCombinedAcquireTakesAHandleAndAStreamInEitherOrder) {
  constexpr size_t kTasks = 32;
  const Rig rig(GetParam(), {.streams = 1, .handles = 1});
  uint64_t *count = rig.Words();
  weft_pool *handles = nullptr;
  EXPECT_OK(weft_handle_pool(rig.device(1), &weft_blas_handles, &handles));
  const auto work = [&](weft_task *task, size_t first) -> weft_status {
    std::array<weft_pool *, 2> pools = {rig.streams(1), rig.streams(1)};
    pools.at(first) = handles;
    std::array<weft_lease, 2> leases{};
    WEFT_TRY(weft_pool_acquire_all(task, pools.data(), 2, WEFT_FOREVER, leases.data()));
    weft_blas_lease blas;
    weft_stream stream;
    WEFT_TRY(weft_blas_open(leases.at(first), &blas));
    WEFT_TRY(weft_stream_open(leases.at(1 - first), &stream));
    return Mix(stream, count, {.add = 1});
  };
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) -> weft_status {
    for (size_t i = 0; i < kTasks; i++)
      WEFT_TRY(Spawn(task, [&, i](weft_task *child) { return work(child, i % 2); }));
    return WEFT_OK;
  }));
  EXPECT_EQ(*count, kTasks);
}

TEST_P(Devices, AHandleAndAStreamTakenInACycleAreReported) {
  Rig rig(GetParam(), {.streams = 1, .handles = 1});
  std::array<weft_event, 2> holding{};
  const auto take_both = [&](weft_task *task, size_t first) -> weft_status {
    weft_blas_lease blas;
    weft_stream stream;
    WEFT_TRY(first ? weft_blas_acquire(task, WEFT_FOREVER, &blas) : Acquire(task, &stream));
    weft_event_set(&holding.at(first), WEFT_OK);
    WEFT_TRY(weft_event_wait(task, &holding.at(1 - first), WEFT_FOREVER));
    return first ? Acquire(task, &stream) : weft_blas_acquire(task, WEFT_FOREVER, &blas);
  };
  weft_status report = rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    WEFT_TRY(Spawn(task, [&](weft_task *t) { return take_both(t, 0); }, {.name = "left"}));
    WEFT_TRY(Spawn(task, [&](weft_task *t) { return take_both(t, 1); }, {.name = "right"}));
    for (int i = 0; i < 5000; i++) {
      WEFT_TRY(weft_sleep(task, WEFT_MILLISECOND));
      WEFT_TRY(weft_deadlock_check());  // the error cancels the two
    }
    weft_cancel(task);
    return WEFT_OK;
  });
  for (const char *name : {"left", "right", "gpu0 streams", "gpu0 cuBLAS handles"})
    EXPECT_ERROR(report, WEFT_FAILED, name);
  for (weft_status unprompted : rig.TakeReports()) EXPECT_EQ(unprompted->native, EDEADLK);
}

weft_status Descend(weft_task *task, int kibibytes, const Body &bottom) {
  std::array<volatile char, 16 << 10> frame{};
  WEFT_TRY(kibibytes > 0 ? Descend(task, kibibytes - 16, bottom) : bottom(task));
  return frame[0] ? weft_fail(WEFT_FAILED, 0, "a frame was overwritten") : WEFT_OK;
}

TEST(Handles, TheFirstCublasCallFitsHalfwayDownAStack) {
  InFreshProcess([] {
    const Rig rig({1});
    double *numbers = Doubles(rig, 2);
    numbers[0] = 5;
    const Body multiply = [&](weft_task *task) {
      weft_blas_lease lease;
      WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
      return Square(lease, numbers, numbers + 1);
    };
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) { return Descend(task, 512, multiply); }));
    EXPECT_EQ(numbers[1], 25);
  });
}

}  // namespace
