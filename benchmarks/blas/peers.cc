// What cuBLAS offers for a list of products, each in its best form.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <thread>
#include <tuple>
#include <unordered_map>

#include "benchmarks/blas/batch.h"

namespace {

constexpr size_t kThreads = 8;

// A handle with its own stream and workspace.
struct Lane {
  cublasHandle_t handle = nullptr;
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;

  Lane() {
    constexpr size_t kWorkspaceBytes = 32 << 20;
    void *workspace = nullptr;
    Check(cudaMalloc(&workspace, kWorkspaceBytes));
    Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    Check(cublasCreate(&handle));
    Check(cublasSetStream(handle, stream));
    Check(cublasSetWorkspace(handle, workspace, kWorkspaceBytes));
  }

  void Follow(const Lane &other) const {
    Check(cudaEventRecord(other.event, other.stream));
    Check(cudaStreamWaitEvent(stream, other.event, 0));
  }
  void Wait() const { Check(cudaStreamSynchronize(stream)); }
};

const Lane &LaneAt(size_t index) {
  static const std::array<Lane, 64> lanes;
  return lanes.at(index);
}

template <typename T>
T Factor(weft_scalar x) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(x.re);
  } else {
    return {static_cast<decltype(T::x)>(x.re), static_cast<decltype(T::x)>(x.im)};
  }
}

cublasOperation_t Op(weft_op op) {
  return static_cast<cublasOperation_t>(op);
}

// With a count above one, `p` is the first of an array of products at even strides.
template <typename T, auto kGemm, auto kStrided>
void TypedGemm(cublasHandle_t handle, const weft_gemm_product *p, int count) {
  const T alpha = Factor<T>(p->alpha);
  const T beta = Factor<T>(p->beta);
  const auto at = [](const void *address) { return static_cast<const T *>(address); };
  T *c = static_cast<T *>(p->c);
  Check(count == 1 ? kGemm(handle, Op(p->op_a), Op(p->op_b), p->m, p->n, p->k, &alpha, at(p->a),
                           p->lda, at(p->b), p->ldb, &beta, c, p->ldc)
                   : kStrided(handle, Op(p->op_a), Op(p->op_b), p->m, p->n, p->k, &alpha, at(p->a),
                              p->lda, at(p[1].a) - at(p->a), at(p->b), p->ldb,
                              at(p[1].b) - at(p->b), &beta, c, p->ldc, at(p[1].c) - c, count));
}

void Gemm(const Lane &lane, weft_gemm_type type, const weft_gemm_product *product, int count = 1) {
  constexpr std::array kTyped = {
      TypedGemm<float, cublasSgemm, cublasSgemmStridedBatched>,
      TypedGemm<double, cublasDgemm, cublasDgemmStridedBatched>,
      TypedGemm<cuComplex, cublasCgemm, cublasCgemmStridedBatched>,
      TypedGemm<cuDoubleComplex, cublasZgemm, cublasZgemmStridedBatched>};
  kTyped.at(type - WEFT_GEMM_FLOAT)(lane.handle, product, count);
}

// Deals outputs to lanes, the costliest first, each to the lane with the least so far.
std::vector<Products> Deal(const Batch &batch, const Products &stage, size_t lanes) {
  constexpr double kFlopsOfACall = 1e8;
  std::map<void *, std::pair<double, Products>> by_address;
  for (const weft_gemm_product &product : stage) {
    auto &[cost, products] = by_address[product.c];
    cost += kFlopsOfACall + batch.Flops(product);
    products.push_back(product);
  }
  std::multimap<double, const Products *, std::greater<>> by_cost;
  for (const auto &[address, output] : by_address) by_cost.emplace(output.first, &output.second);
  std::vector<Products> dealt(lanes);
  std::vector<double> loads(lanes);
  for (const auto &[cost, products] : by_cost) {
    const auto lane = static_cast<size_t>(std::ranges::min_element(loads) - loads.begin());
    loads[lane] += cost;
    dealt[lane].insert(dealt[lane].end(), products->begin(), products->end());
  }
  return dealt;
}

// Threads that spin between stages, so that no wake-up is timed.
class Team {
 public:
  explicit Team(const Batch &batch) : type_(batch.type) {
    for (const Products &stage : batch.stages) stages_.push_back(Deal(batch, stage, kThreads));
    for (size_t lane = 1; lane < kThreads; lane++) {
      threads_.emplace_back([this, lane](const std::stop_token &stop) {
        for (size_t done = 0; !stop.stop_requested();) {
          if (done < started_) Work(done++, lane);
        }
      });
    }
  }

  void Run() {
    for (size_t i = 0; i < stages_.size(); i++) {
      Work(started_++, 0);
      while (finished_ < started_ * kThreads) {
      }
    }
  }

 private:
  void Work(size_t round, size_t lane) {
    for (const weft_gemm_product &product : stages_[round % stages_.size()][lane])
      Gemm(LaneAt(lane), type_, &product);
    LaneAt(lane).Wait();
    finished_++;
  }

  weft_gemm_type type_;
  std::vector<std::vector<Products>> stages_;
  std::atomic<size_t> started_ = 0;
  std::atomic<size_t> finished_ = 0;
  std::vector<std::jthread> threads_;
};

// One grouped call. Its outputs all differ, and products with equal arguments share a group.
template <typename T>
struct Wave {
  std::vector<cublasOperation_t> op_a, op_b;
  std::vector<int> m, n, k, lda, ldb, ldc, sizes;
  std::vector<T> alpha, beta;
  size_t first_pointer;
  size_t count;

  Wave(Products products, std::vector<const void *> &pointers)
      : first_pointer(pointers.size()), count(products.size()) {
    const auto key = [](const weft_gemm_product &p) {
      return std::tuple(p.k, p.m, p.n, p.op_a, p.op_b, p.lda, p.ldb, p.ldc, p.alpha.re, p.beta.re);
    };
    std::ranges::sort(products, std::greater(), key);
    pointers.resize(first_pointer + 3 * count);
    for (size_t i = 0; i < count; i++) {
      const weft_gemm_product &p = products[i];
      pointers[first_pointer + i] = p.a;
      pointers[first_pointer + count + i] = p.b;
      pointers[first_pointer + 2 * count + i] = p.c;
      if (i == 0 || key(p) != key(products[i - 1])) AddGroup(p);
      sizes.back()++;
    }
  }

  void AddGroup(const weft_gemm_product &p) {
    op_a.push_back(Op(p.op_a)), op_b.push_back(Op(p.op_b));
    m.push_back(p.m), n.push_back(p.n), k.push_back(p.k);
    lda.push_back(p.lda), ldb.push_back(p.ldb), ldc.push_back(p.ldc);
    alpha.push_back(Factor<T>(p.alpha)), beta.push_back(Factor<T>(p.beta));
    sizes.push_back(0);
  }
};

template <typename T, auto kGrouped>
Runner TypedGrouped(const Batch &batch) {
  std::vector<Wave<T>> waves;
  std::vector<const void *> pointers;
  for (const Products &stage : batch.stages) {
    std::unordered_map<void *, size_t> earlier;
    std::vector<Products> split;
    for (const weft_gemm_product &product : stage) {
      const size_t wave = earlier[product.c]++;
      if (wave == split.size()) split.emplace_back();
      split[wave].push_back(product);
    }
    for (Products &products : split) waves.emplace_back(std::move(products), pointers);
  }
  const Lane &lane = LaneAt(0);
  const size_t bytes = pointers.size() * sizeof(void *);
  void *memory = nullptr;
  Check(cudaMallocAsync(&memory, bytes, lane.stream));
  const std::shared_ptr<void> table(
      memory, [&lane](void *data) { Check(cudaFreeAsync(data, lane.stream)); });
  Check(cudaMemcpyAsync(memory, pointers.data(), bytes, cudaMemcpyHostToDevice, lane.stream));
  return [waves = std::move(waves), table, &lane] {
    for (const Wave<T> &w : waves) {
      T *const *a = static_cast<T *const *>(table.get()) + w.first_pointer;
      Check(kGrouped(lane.handle, w.op_a.data(), w.op_b.data(), w.m.data(), w.n.data(), w.k.data(),
                     w.alpha.data(), a, w.lda.data(), a + w.count, w.ldb.data(), w.beta.data(),
                     a + 2 * w.count, w.ldc.data(), static_cast<int>(w.sizes.size()),
                     w.sizes.data()));
    }
    lane.Wait();
  };
}

}  // namespace

Runner Loop(const Batch &batch) {
  return [&batch, &lane = LaneAt(0)] {
    for (const Products &stage : batch.stages) {
      for (const weft_gemm_product &product : stage) Gemm(lane, batch.type, &product);
    }
    lane.Wait();
  };
}

Runner Threads(const Batch &batch) {
  return [team = std::make_shared<Team>(batch)] { team->Run(); };
}

Runner Graph(const Batch &batch, size_t branches) {
  const Lane &trunk = LaneAt(0);
  Check(cudaStreamBeginCapture(trunk.stream, cudaStreamCaptureModeThreadLocal));
  for (const Products &stage : batch.stages) {
    const std::vector<Products> dealt = Deal(batch, stage, branches);
    for (size_t i = 1; i < branches; i++) LaneAt(i).Follow(trunk);
    for (size_t i = 0; i < branches; i++) {
      for (const weft_gemm_product &product : dealt[i]) Gemm(LaneAt(i), batch.type, &product);
    }
    for (size_t i = 1; i < branches; i++) trunk.Follow(LaneAt(i));
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  Check(cudaStreamEndCapture(trunk.stream, &graph));
  Check(cudaGraphInstantiate(&instance, graph, 0));
  Check(cudaGraphDestroy(graph));
  return [&trunk, owner = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy)] {
    Check(cudaGraphLaunch(owner.get(), trunk.stream));
    trunk.Wait();
  };
}

Runner FastestGraph(const Batch &batch) {
  std::map<std::chrono::nanoseconds, Runner> by_time;
  for (const size_t branches : {8U, 32U, 64U}) {
    const Runner run = Graph(batch, branches);
    for (int i = 0; i < 4; i++) {
      const auto start = std::chrono::steady_clock::now();
      run();
      by_time[std::chrono::steady_clock::now() - start] = run;
    }
  }
  return by_time.begin()->second;
}

Runner Grouped(const Batch &batch) {
  return batch.is_single() ? TypedGrouped<float, cublasSgemmGroupedBatched>(batch)
                           : TypedGrouped<double, cublasDgemmGroupedBatched>(batch);
}

Runner Strided(const Batch &batch) {
  return [&batch, &lane = LaneAt(0)] {
    Gemm(lane, batch.type, batch.stages[0].data(), static_cast<int>(batch.stages[0].size()));
    lane.Wait();
  };
}
