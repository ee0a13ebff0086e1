// weft_solver_svd against LAPACK's dgesvd, on the same matrices.
#include <weft/solver.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>

#include "tests/blas/capture.h"
#include "tests/cuda/fixture.h"

extern "C" void dgesvd_(const char *job_u, const char *job_vt, const int *m, const int *n,
                        double *a, const int *lda, double *s, double *u, const int *ldu, double *vt,
                        const int *ldvt, double *work, const int *lwork, int *info,
                        size_t job_u_length, size_t job_vt_length);

namespace {

struct Matrix {
  Matrix(size_t row_count, size_t column_count)
      : rows(row_count), columns(column_count), data(rows * columns) {}
  double &operator()(size_t row, size_t column) { return data[row + column * rows]; }
  double operator()(size_t row, size_t column) const { return data[row + column * rows]; }

  size_t rows, columns;
  std::vector<double> data;
};

struct Factors {
  explicit Factors(const Matrix &a)
      : rank(std::min(a.rows, a.columns)), u(a.rows, rank), s(rank, 1), v(a.columns, rank) {}

  size_t rank;
  Matrix u, s, v;
};

Factors ByLapack(Matrix a) {
  Factors f(a);
  Matrix vt(f.rank, a.columns);
  std::vector<double> work(2 * a.data.size() + 200 * (a.rows + a.columns));
  const int sizes[] = {int(a.rows), int(a.columns), int(f.rank), int(work.size())};
  int info = 0;
  dgesvd_("S", "S", &sizes[0], &sizes[1], a.data.data(), &sizes[0], f.s.data.data(),
          f.u.data.data(), &sizes[0], vt.data.data(), &sizes[2], work.data(), &sizes[3], &info, 1,
          1);
  EXPECT_EQ(info, 0);
  for (size_t k = 0; k < f.rank; k++)
    for (size_t j = 0; j < a.columns; j++) f.v(j, k) = vt(k, j);
  return f;
}

weft_status ByWeft(weft_task *task, const Matrix &a, Factors &f) {
  weft_solver_lease lease;
  WEFT_TRY(weft_solver_acquire(task, WEFT_FOREVER, &lease));
  weft_svd svd = {int(a.rows), int(a.columns)};
  const auto bytes = [](const Matrix &x) { return x.data.size() * sizeof(double); };
  const auto allocate = [&](double *&place, const Matrix &x) {
    return weft_memory_alloc(task, &lease.stream, WEFT_MEMORY_DEVICE, bytes(x),
                             reinterpret_cast<void **>(&place));
  };
  const std::pair<double *&, Matrix &> results[] = {{svd.u, f.u}, {svd.s, f.s}, {svd.v, f.v}};
  WEFT_TRY(allocate(svd.a, a));
  for (const auto &[place, x] : results) WEFT_TRY(allocate(place, x));
  WEFT_TRY(weft_memory_copy(&lease.stream, svd.a, a.data.data(), bytes(a)));
  WEFT_TRY(weft_solver_svd(task, &lease, &svd));
  for (const auto &[place, x] : results)
    WEFT_TRY(weft_memory_copy(&lease.stream, x.data.data(), place, bytes(x)));
  return weft_stream_finish(task, &lease.stream);
}

// Keeps a NaN.
void Raise(double &worst, long double error) {
  if (!(std::abs(error) <= worst) && !std::isnan(worst)) worst = double(std::abs(error));
}

// The largest element of QᵀQ - I.
double Skew(const Matrix &q) {
  double worst = 0;
  for (size_t i = 0; i < q.columns; i++) {
    for (size_t j = 0; j <= i; j++) {
      long double sum = i == j ? -1 : 0;
      for (size_t k = 0; k < q.rows; k++) sum += static_cast<long double>(q(k, i)) * q(k, j);
      Raise(worst, sum);
    }
  }
  return worst;
}

// The largest element of A - U S Vᵀ, over `norm`.
double Residual(const Matrix &a, const Factors &f, double norm) {
  double worst = 0;
  for (size_t j = 0; j < a.columns; j++) {
    for (size_t i = 0; i < a.rows; i++) {
      long double sum = -a(i, j);
      for (size_t k = 0; k < f.rank; k++)
        sum += static_cast<long double>(f.u(i, k)) * f.s(k, 0) * f.v(j, k);
      Raise(worst, sum / norm);
    }
  }
  return worst;
}

Matrix Random(size_t rows, size_t columns) {
  Matrix a(rows, columns);
  std::mt19937 random(unsigned(rows * 1000 + columns) + unsigned(GTEST_FLAG_GET(random_seed)));
  for (double &x : a.data) x = std::normal_distribution()(random);
  return a;
}

// Random singular vectors, and value(k, rank) as the kth singular value.
Matrix WithValues(size_t rows, size_t columns, double (*value)(double, double)) {
  const Factors f = ByLapack(Random(rows, columns));
  Matrix a(rows, columns);
  for (size_t k = 0; k < f.rank; k++) {
    const double s = value(double(k), double(f.rank));
    for (size_t j = 0; j < columns; j++)
      for (size_t i = 0; i < rows; i++) a(i, j) += f.u(i, k) * s * f.v(j, k);
  }
  return a;
}

Matrix Times(Matrix a, double factor) {
  for (double &x : a.data) x *= factor;
  return a;
}

// Its elements fix even the least of its singular values to nearly every digit.
Matrix Steep(size_t rows, size_t columns) {
  Matrix a = Random(rows, columns);
  const auto rank = double(std::min(rows, columns));
  for (size_t j = 0; j < columns; j++)
    for (size_t i = 0; i < rows; i++) a(i, j) *= i == j ? std::pow(1e-60, double(i) / rank) : 0;
  return a;
}

struct Kind {
  const char *name;
  Matrix (*make)(size_t rows, size_t columns);
  bool relative;  // singular values must agree to their own size, and not only to the largest's
};

const Kind kKinds[] = {
    {"Random", Random},
    {"Graded",
     [](size_t m, size_t n) {
       return WithValues(m, n, [](double k, double rank) { return std::pow(1e-14, k / rank); });
     }},
    {"RankDeficient",
     [](size_t m, size_t n) {
       return WithValues(m, n,
                         [](double k, double rank) { return k < rank / 3 ? 1 / (k + 1) : 0; });
     }},
    {"Clustered",
     [](size_t m, size_t n) { return WithValues(m, n, [](double, double) { return 1.0; }); }},
    {"Zero", [](size_t m, size_t n) { return Matrix(m, n); }},
    {"Tiny", [](size_t m, size_t n) { return Times(Random(m, n), 1e-300); }},
    {"Huge", [](size_t m, size_t n) { return Times(Random(m, n), 1e300); }},
    {"Steep", Steep, true},
};

void ExpectAsGoodAsLapack(const Matrix &a, const Factors &ours, bool relative) {
  const Factors theirs = ByLapack(a);
  const double norm = std::max(theirs.s(0, 0), DBL_MIN);
  const auto limit = [](double lapack) { return 10 * std::max(lapack, DBL_EPSILON); };
  const double residual = Residual(a, theirs, norm);
  EXPECT_LE(Skew(ours.u), limit(Skew(theirs.u)));
  EXPECT_LE(Skew(ours.v), limit(Skew(theirs.v)));
  EXPECT_LE(Residual(a, ours, norm), limit(residual));
  EXPECT_TRUE(std::ranges::is_sorted(ours.s.data, std::greater()));
  double worst = 0;
  for (size_t k = 0; k < ours.rank; k++) {
    const double size = relative ? theirs.s(k, 0) : norm;
    // Large values may differ by more roundings than small ones.
    const double slack = 1 + std::sqrt(double(a.rows + a.columns)) * theirs.s(k, 0) / norm;
    Raise(worst, (ours.s(k, 0) - theirs.s(k, 0)) / size / slack);
  }
  EXPECT_LE(worst, 10 * DBL_EPSILON);
}

class Svd : public testing::TestWithParam<Kind> {};

INSTANTIATE_TEST_SUITE_P(Kinds, Svd, testing::ValuesIn(kKinds),
                         [](const auto &test) { return test.param.name; });

TEST_P(Svd, IsAsAccurateAsLapack) {
  const std::pair<size_t, size_t> shapes[] = {
      {1, 1},   {2, 2},     {1, 9},     {9, 1},    {3, 5},    {31, 31},  {33, 64},
      {64, 33}, {2000, 12}, {12, 2000}, {130, 97}, {97, 130}, {300, 300}};
  const Rig rig({1});
  for (const auto &[rows, columns] : shapes) {
    SCOPED_TRACE(testing::Message() << rows << " by " << columns);
    const Matrix a = GetParam().make(rows, columns);
    Factors ours(a);
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) { return ByWeft(task, a, ours); }));
    ExpectAsGoodAsLapack(a, ours, GetParam().relative);
  }
}

TEST(SvdUse, RefusesWhatIsNotFinite) {
  const Rig rig({1}, {.handles = 1});
  const Matrix a = Random(40, 50);
  Factors ours(a);
  for (const double bad : {std::nan(""), -HUGE_VAL}) {
    Matrix spoilt = a;
    spoilt(39, 49) = bad;
    EXPECT_ERROR(rig.OnDevice(0, [&](weft_task *task) { return ByWeft(task, spoilt, ours); }),
                 WEFT_INVALID, "NaN or infinity");
  }
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) { return ByWeft(task, a, ours); }));
  ExpectAsGoodAsLapack(a, ours, false);
}

TEST(SvdUse, SparesAnotherThreadsCapture) {
  const Rig rig({1});
  for (const Matrix &a : {Random(20, 30), Random(300, 200)}) {
    Factors ours(a);
    WhileAnotherThreadCaptures([&] {
      EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) { return ByWeft(task, a, ours); }));
    });
    ExpectAsGoodAsLapack(a, ours, false);
  }
}

}  // namespace
