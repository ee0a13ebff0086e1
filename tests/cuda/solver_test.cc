#include <weft/solver.h>

#include <cmath>
#include <random>

#include "tests/cuda/fixture.h"

namespace {

void ExpectDecomposes(const std::vector<double> &a, const weft_svd &svd) {
  const int rank = std::min(svd.rows, svd.columns);
  EXPECT_TRUE(std::is_sorted(svd.s, svd.s + rank, std::greater()));
  double worst = 0;
  auto original = a.begin();
  for (int column = 0; column < svd.columns; column++) {
    for (int row = 0; row < svd.rows; row++) {
      double sum = 0;
      for (int k = 0; k < rank; k++)
        sum += svd.u[row + k * svd.rows] * svd.s[k] * svd.v[column + k * svd.columns];
      worst += std::abs(sum - *original++);
    }
  }
  EXPECT_LT(worst / static_cast<double>(a.size()), 1e-12);
}

weft_status DecomposeRandom(weft_task *task, int rows, int columns) {
  const auto size = static_cast<size_t>(rows) * static_cast<size_t>(columns);
  std::vector<double> a(size);
  std::mt19937 random(size);
  for (double &element : a) element = std::uniform_real_distribution(-1.0, 1.0)(random);
  std::vector<double> results(3 * size);
  const auto laid_out = [&](double *matrix, double *factors) {
    return weft_svd{rows, columns, matrix, factors, factors + size, factors + 2 * size};
  };
  weft_solver_lease lease;
  void *memory = nullptr;
  WEFT_TRY(weft_solver_acquire(task, WEFT_FOREVER, &lease));
  WEFT_TRY(weft_memory_alloc(task, &lease.stream, WEFT_MEMORY_DEVICE, 4 * size * sizeof(double),
                             &memory));
  auto *matrix = static_cast<double *>(memory);
  const weft_svd svd = laid_out(matrix, matrix + size);
  WEFT_TRY(weft_memory_copy(&lease.stream, matrix, a.data(), size * sizeof(double)));
  WEFT_TRY(weft_solver_svd(task, &lease, &svd));
  WEFT_TRY(weft_memory_copy(&lease.stream, results.data(), svd.s, 3 * size * sizeof(double)));
  WEFT_TRY(weft_stream_finish(task, &lease.stream));
  ExpectDecomposes(a, laid_out(nullptr, results.data()));
  return WEFT_OK;
}

TEST_P(Devices, TasksDecomposeMatricesOfEveryShape) {
  const Rig rig(GetParam(), {.handles = 2});
  EXPECT_OK(rig.OnDevice(0, [](weft_task *task) -> weft_status {
    for (const int rows : {1, 7, 48})
      for (const int columns : {1, 20, 48})
        WEFT_TRY(Spawn(task, [=](weft_task *t) { return DecomposeRandom(t, rows, columns); }));
    return WEFT_OK;
  }));
}

TEST(Solver, NamesWhatIsWrong) {
  const Rig rig({1});
  EXPECT_OK(rig.OnDevice(0, [](weft_task *task) {
    weft_solver_lease lease;
    WEFT_TRY(weft_solver_acquire(task, WEFT_FOREVER, &lease));
    const auto svd = [&](weft_svd shape) { return weft_solver_svd(task, &lease, &shape); };
    EXPECT_ERROR(svd({-1, 2}), WEFT_INVALID, "-1 by 2");
    EXPECT_ERROR(svd({2, 2}), WEFT_INVALID, "needs all of");
    EXPECT_ERROR(weft_cusolver_status(CUSOLVER_STATUS_NOT_SUPPORTED, "call(1)"), WEFT_LIBRARY,
                 "call on device 0: CUSOLVER_STATUS_NOT_SUPPORTED");
    return svd({0, 2});
  }));
}

}  // namespace
