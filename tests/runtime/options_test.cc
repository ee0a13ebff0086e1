// The options of runtimes and groups, and their defaults.
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "tests/runtime/fixture.h"

extern "C" {
#include "runtime/base/topology.h"

// While this is set, Weft finds its files under that folder.
static std::string fake_root;

FILE *__real_fopen(const char *path, const char *mode);
__attribute__((used)) FILE *__wrap_fopen(const char *path, const char *mode) {
  return __real_fopen(fake_root.empty() ? path : (fake_root + path).c_str(), mode);
}
}

namespace {

using Options = RuntimeTest;

TEST_F(Options, BadOnesAreRefusedByName) {
  auto refuse = [&](const weft_runtime_options &options, const char *mention) {
    weft_runtime *refused = nullptr;
    EXPECT_FAILS(weft_runtime_create(&options, &refused), WEFT_INVALID, mention) << mention;
    EXPECT_EQ(refused, nullptr);
  };
  refuse({.stack_size = (64 << 10) - 1}, "stack");
  refuse({.stack_size = (1 << 30) + 1}, "stack");
  weft_runtime_options unknown = {};
  memset(&unknown.schedule, 7, sizeof unknown.schedule);
  refuse(unknown, "schedule");

  Start(1);
  auto refuse_group = [&](const weft_group_options &options, const char *mention) {
    refuse({.host = options}, mention);
    weft_group *group = nullptr;
    EXPECT_FAILS(weft_group_create(runtime, &options, &group), WEFT_INVALID, mention);
    EXPECT_EQ(weft_runtime_group(runtime, 1), nullptr);
  };
  refuse_group({.workers = -1}, "workers");
  refuse_group({.workers = WEFT_MAX_WORKERS + 1}, "workers");
  refuse_group({.cpu_count = 1}, "cpus");
  for (int cpu : {-1, 1000, 1 << 30}) refuse_group({.cpus = &cpu, .cpu_count = 1}, "CPU");
  EXPECT_OK(weft_runtime_destroy(nullptr));
}

TEST_F(Options, AffinityMaskIsSmallerThanTheMachine) {
  std::vector<int> all = AllowedCpus();
  int quota = weft__cpu_quota("");
  for (int count = 1; count <= 2 && count <= std::ssize(all); count++) {
    AllowCpus({all.begin(), all.begin() + count});
    ASSERT_OK(weft_runtime_create(nullptr, &runtime));
    EXPECT_EQ(weft_group_workers(weft_runtime_host(runtime)),
              quota ? std::min(quota, count) : count);
    Stop();
  }
  AllowCpus(all);
}

// Lays out /proc and /sys under a fresh folder, and reads the quota from there. A runtime that is
// made meanwhile must keep to it.
int QuotaOf(std::initializer_list<std::pair<const char *, const char *>> files) {
  std::string root = testing::TempDir() + "/cgroupXXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  for (auto [name, text] : files) {
    std::string path = root + name;
    for (size_t end = root.size(); end != std::string::npos; end = path.find('/', end + 1))
      mkdir(path.substr(0, end).c_str(), 0700);
    FILE *file = fopen(path.c_str(), "w");
    fputs(text, file);
    fclose(file);
  }
  int quota = weft__cpu_quota(root.c_str()), cpus = static_cast<int>(AllowedCpus().size());
  fake_root = root;
  weft_runtime *runtime = nullptr;
  EXPECT_OK(weft_runtime_create(nullptr, &runtime));
  EXPECT_EQ(weft_group_workers(weft_runtime_host(runtime)), quota ? std::min(quota, cpus) : cpus);
  EXPECT_OK(weft_runtime_destroy(runtime));
  fake_root.clear();
  std::filesystem::remove_all(root);
  return quota;
}

int QuotaOfV2(const char *own, const char *parent = "max 100000\n") {
  return QuotaOf({{"/proc/self/cgroup", "0::/jobs/one\n"},
                  {"/sys/fs/cgroup/jobs/cpu.max", parent},
                  {"/sys/fs/cgroup/jobs/one/cpu.max", own}});
}

TEST_F(Options, CgroupQuotaIsTwoCpusOnABiggerMachine) {
  EXPECT_EQ(QuotaOfV2("200000 100000\n"), 2);
  EXPECT_EQ(QuotaOfV2("200000 100000"), 2);
  EXPECT_EQ(QuotaOfV2("150000 100000\n"), 2);
  EXPECT_EQ(QuotaOfV2("max 100000\n", "100000 50000\n"), 2);
  EXPECT_EQ(QuotaOfV2("800000 100000\n", "200000 100000\n"), 2);
  // A container sees its own cgroup at the root, whatever the path says.
  EXPECT_EQ(QuotaOf({{"/proc/self/cgroup", "0::/elsewhere\n"},
                     {"/sys/fs/cgroup/cpu.max", "200000 100000\n"}}),
            2);
  EXPECT_EQ(QuotaOf({{"/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/job\n0::/\n"},
                     {"/sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "200000\n"},
                     {"/sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n"}}),
            2);
}

TEST_F(Options, ATinyQuotaIsOneCpuAndAnUnreadableOneIsNone) {
  EXPECT_EQ(QuotaOfV2("1000 100000\n"), 1);
  for (const char *text : {"max 100000\n", "", "soon\n", "200000\n", "200000 0\n", "-1 100000\n"})
    EXPECT_EQ(QuotaOfV2(text), 0) << text;
  EXPECT_EQ(QuotaOf({}), 0);
}

TEST_F(Options, WorkersKeepToTheirCpus) {
  std::vector<int> all = AllowedCpus();
  auto cpus_of_a_worker = [&] {
    std::vector<int> cpus;
    EXPECT_OK(Finish(Submit([&](weft_task *) { cpus = AllowedCpus(); })));
    return cpus;
  };
  Start(2);
  EXPECT_EQ(cpus_of_a_worker(), all);
  Start(2, {.host = {.cpus = &all.back(), .cpu_count = 1}});
  EXPECT_EQ(cpus_of_a_worker(), std::vector<int>{all.back()});
  Start(static_cast<int>(all.size()) + 1, {.host = {.pin = true}});
  EXPECT_EQ(cpus_of_a_worker().size(), 1u);
  EXPECT_OK(Run([](weft_task *) {}));
  EXPECT_EQ(AllowedCpus(), all);
}

TEST_F(Options, ThreadsHaveNames) {
  Start(2, {.host = {.name = "100%s"}});
  weft_group_options options = {.name = "longer-than-a-thread-name", .workers = 1};
  weft_group *group = nullptr;
  ASSERT_OK(weft_group_create(runtime, &options, &group));
  auto named = [](const char *prefix, const char *suffix) {
    for (const std::string &name : ThreadNames())
      if (name.starts_with(prefix) && name.ends_with(suffix)) return true;
    return false;
  };
  EXPECT_TRUE(Block([&] { return named("100%s-0", "") && named("100%s-1", ""); }));
  EXPECT_TRUE(Block([&] { return named("longer", "-0"); }));
}

TEST_F(Options, EachNumaNodeGetsAGroup) {
  Start(2, {.group_per_numa_node = true});
  EXPECT_EQ(weft_runtime_group(runtime, 0), host);
  for (int node = 0; weft_group *group = weft_runtime_group(runtime, node); node++) {
    EXPECT_EQ(weft_group_workers(group), 2);
    EXPECT_OK(Finish(Submit(&weft_yield, {.group = group})));
  }
}

TEST_F(Options, AWorkerSpinsForAsLongAsItIsTold) {
  Start(1, {.host = {.spin = WEFT_FOREVER}});
  EXPECT_OK(Finish(Submit([](weft_task *) {})));
  auto others = [] { return CpuTime() - ThreadCpuTime(); };
  weft_duration used = others();
  EXPECT_TRUE(Block([&] { return others() - used > 10 * WEFT_MILLISECOND; }));
}

}  // namespace
