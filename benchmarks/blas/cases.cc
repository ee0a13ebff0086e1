// Every case is timed from its first call until the host knows that the GPU is done.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>

#include "benchmarks/blas/arena.h"

namespace {

constexpr int kRunsOfASolver = 30;

using Maker = std::function<Batch()>;
using Peer = std::function<Runner(const Batch &)>;
using Timer = std::function<void(benchmark::State &, const Arena &)>;

// The implementations of a case run one after another, and share its arena.
void Add(const std::string &name, const std::string &implementation, const Maker &make,
         const Timer &time) {
  Register(name + "/" + implementation, [=](benchmark::State &state) {
    static auto &arena = *new std::optional<Arena>;  // never freed: CUDA may be gone by exit
    static std::string arena_name;
    if (std::exchange(arena_name, name) != name) arena.emplace(make());
    time(state, *arena);
  });
}

// An H100 at its best: 60 TFLOP/s, or 3 TB/s with every matrix moved once.
void ReportFloor(benchmark::State &state, const Batch &batch) {
  double flops = 0;
  for (const Products &stage : batch.stages) {
    for (const weft_gemm_product &product : stage) flops += batch.Flops(product);
  }
  state.counters["floor_us"] = std::max(flops / 60e6, static_cast<double>(batch.bytes) / 3e6);
}

void OnDevice(std::function<void(weft_task *)> body) {
  static const auto &runtime = *new Runtime;
  runtime.Run(
      [](weft_task *task, void *arg) -> weft_status {
        (*static_cast<decltype(body) *>(arg))(task);
        return WEFT_OK;
      },
      &body);
}

// A plan and a lease to run it on.
class Plan {
 public:
  Plan(weft_task *task, const Batch &batch) : task_(task) {
    std::vector<weft_gemm_stage> stages;
    stages.reserve(batch.stages.size());
    for (const Products &stage : batch.stages) stages.push_back({stage.data(), stage.size()});
    Check(weft_gemm_plan_create(task, batch.type, stages.data(), stages.size(), nullptr, &plan_));
    Check(weft_blas_acquire(task, WEFT_FOREVER, &lease_));
  }
  Plan(const Plan &) = delete;
  Plan &operator=(const Plan &) = delete;
  ~Plan() {
    Check(weft_blas_release(task_, &lease_));
    Check(weft_gemm_plan_destroy(task_, plan_));
  }

  void Run() const {
    Check(weft_gemm_plan_run(task_, plan_, &lease_, nullptr));
    Check(weft_stream_sync(task_, &lease_.stream));
  }

 private:
  weft_task *task_;
  weft_gemm_plan *plan_ = nullptr;
  weft_blas_lease lease_{};
};

// The check warms up too.
void Time(benchmark::State &state, const Arena &arena, const Peer &peer, bool with_set_up) {
  const Batch &batch = arena.batch();
  Runner run = peer(batch);
  arena.Verify(run);
  if (with_set_up) {
    run = [&] {
      const Runner fresh = peer(batch);
      for (int i = 0; i < kRunsOfASolver; i++) fresh();
    };
  } else {
    ReportFloor(state, batch);
  }
  while (state.KeepRunning()) run();
}

void AddPeer(const std::string &name, const char *implementation, const Maker &make,
             const Peer &peer, bool with_set_up = false) {
  Add(name, implementation, make,
      [=](benchmark::State &state, const Arena &arena) { Time(state, arena, peer, with_set_up); });
}

void AddPlan(const std::string &name, const Maker &make, bool with_set_up = false) {
  Add(name, "weft", make, [=](benchmark::State &state, const Arena &arena) {
    OnDevice([&](weft_task *task) {
      const auto plan = [&](const Batch &batch) {
        return [plan = std::make_shared<Plan>(task, batch)] { plan->Run(); };
      };
      Time(state, arena, plan, with_set_up);
    });
  });
}

void AddRaggedPeers(const std::string &name, const Maker &make, bool is_complex, bool with_set_up) {
  AddPeer(name, "loop", make, Loop, with_set_up);
  AddPeer(name, "threads", make, Threads, with_set_up);
  // A search for the best number of branches would count as set-up.
  const Peer wide_graph = [](const Batch &batch) { return Graph(batch, 32); };
  AddPeer(name, "graph", make, with_set_up ? wide_graph : FastestGraph, with_set_up);
  if (!is_complex) AddPeer(name, "grouped", make, Grouped, with_set_up);
}

void AddRagged(const std::string &name, const Maker &make, bool is_complex,
               bool with_set_up = false) {
  AddPlan(name, make, with_set_up);
  AddRaggedPeers(name, make, is_complex, with_set_up);
}

void AddWorkloads() {
  const char *named = std::getenv("WEFT_WORKLOADS");
  const char *folder = named ? named : "examples/dmrg/workloads";
  std::error_code error;
  std::set<std::filesystem::path> files;
  for (const auto &entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".txt") files.insert(entry.path());
  }
  if (files.empty()) Check(weft_fail(WEFT_INVALID, 0, "%s holds no workload (*.txt)", folder));
  for (const bool with_set_up : {false, true}) {
    for (const std::filesystem::path &file : files) {
      AddRagged((with_set_up ? "once_" : "plan_") + file.stem().string(),
                [file] { return Workload(file); }, Workload(file).is_complex(), with_set_up);
    }
  }
}

weft_status SpawnProducts(weft_task *task, void *arg) {
  const weft_fn multiply = [](weft_task *child, void *product) {
    return weft_gemm(child, WEFT_GEMM_DOUBLE, static_cast<weft_gemm_product *>(product), nullptr);
  };
  for (weft_gemm_product &product : *static_cast<Products *>(arg))
    WEFT_TRY(weft_spawn(task, multiply, &product, nullptr));
  return WEFT_OK;
}

void AddTasks() {
  const Maker make = [] { return Ragged(WEFT_GEMM_DOUBLE, 128); };
  Add("gemm_tasks", "weft", make, [](benchmark::State &state, const Arena &arena) {
    OnDevice([&](weft_task *task) {
      Products products = arena.batch().stages[0];
      const Runner run = [&] { Check(weft_scope_run(task, SpawnProducts, &products, nullptr)); };
      Time(state, arena, [&](const Batch &) -> const Runner & { return run; }, false);
    });
  });
  AddRaggedPeers("gemm_tasks", make, /*is_complex=*/false, /*with_set_up=*/false);
}

void AddRegular(const std::string &name, weft_gemm_type type, Shape shape, int count) {
  const Maker make = [=] { return Uniform(type, shape, count); };
  AddPlan(name, make);
  AddPeer(name, count > 1 ? "strided" : "cublas", make, Strided);
}

void AddType(weft_gemm_type type, const std::string &name) {
  for (const int side : {32, 128, 512}) {
    AddRagged(
        "ragged_" + name + "_" + std::to_string(side), [=] { return Ragged(type, side); },
        Batch{type}.is_complex());
  }
  for (const auto [side, count] :
       {std::array{8, 4096}, {32, 4096}, {100, 512}, {128, 512}, {512, 32}}) {
    AddRegular("uniform_" + name + "_" + std::to_string(side), type, {side, side, side}, count);
  }
  for (const int side : {64, 256, 512, 1024, 2048, 8192}) {
    AddRegular("single_" + name + "_" + std::to_string(side), type, {side, side, side}, 1);
  }
  for (const Shape shape :
       {Shape{8, 8, 1 << 20}, {32, 32, 65536}, {64, 64, 4096}, {1024, 16, 16384}}) {
    AddRegular("skinny_" + name + "_" + std::to_string(shape.m) + "x" + std::to_string(shape.n) +
                   "x" + std::to_string(shape.k),
               type, shape, 1);
  }
}

// 28 seeds in a row give every family of shapes in every type.
void AddSweep() {
  const char *given = std::getenv("WEFT_SWEEP_SEED");
  const uint64_t first = given ? std::strtoull(given, nullptr, 10) : 1000;
  for (uint64_t seed = first; seed < first + 28; seed++) {
    AddRagged(
        "sweep_" + std::to_string(seed), [=] { return Drawn(seed); }, Drawn(seed).is_complex());
  }
}

const bool registered = []() noexcept {
  AddWorkloads();
  AddTasks();
  AddType(WEFT_GEMM_FLOAT, "float");
  AddType(WEFT_GEMM_DOUBLE, "double");
  AddType(WEFT_GEMM_COMPLEX_FLOAT, "cfloat");
  AddType(WEFT_GEMM_COMPLEX_DOUBLE, "cdouble");
  AddSweep();
  return true;
}();

}  // namespace
