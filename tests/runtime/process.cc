#include "tests/runtime/process.h"

#include <glob.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>

namespace {

int64_t Read(clockid_t clock) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::vector<std::string> Glob(const char *pattern) {
  glob_t found;
  if (glob(pattern, 0, nullptr, &found) != 0) abort();
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// Empty if the file has gone, as those of a thread that ends do.
std::string FirstLine(const std::string &path) {
  char line[256] = "";
  if (FILE *file = fopen(path.c_str(), "r")) {
    if (fscanf(file, "%255[^\n]", line) != 1) *line = 0;
    fclose(file);
  }
  return line;
}

}  // namespace

int64_t Now() {
  return Read(CLOCK_MONOTONIC);
}
int64_t CpuTime() {
  return Read(CLOCK_PROCESS_CPUTIME_ID);
}
int64_t ThreadCpuTime() {
  return Read(CLOCK_THREAD_CPUTIME_ID);
}
long ThreadId() {
  return gettid();
}

std::vector<int> AllowedCpus() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) abort();
  std::vector<int> cpus;
  for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, &set)) cpus.push_back(static_cast<int>(cpu));
  return cpus;
}

void AllowCpus(const std::vector<int> &cpus) {
  cpu_set_t set = {};
  for (int cpu : cpus) CPU_SET(static_cast<size_t>(cpu), &set);
  if (sched_setaffinity(0, sizeof set, &set) != 0) abort();
}

std::vector<std::string> ThreadNames() {
  std::vector<std::string> names;
  for (const std::string &path : Glob("/proc/self/task/*/comm")) names.push_back(FirstLine(path));
  return names;
}

size_t DescriptorCount() {
  return Glob("/proc/self/fd/*").size();
}

int64_t MappedBytes() {
  return std::stoll(FirstLine("/proc/self/statm")) * getpagesize();
}

int64_t ResidentBytes() {
  std::string pages = FirstLine("/proc/self/statm");
  return std::stoll(pages.substr(pages.find(' '))) * getpagesize();
}

int64_t PageTableBytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmPTE:";) {
  }
  int64_t kib = 0;
  if (!(status >> kib)) abort();
  return kib << 10;
}

bool HasGuardRegions() {
  constexpr int kGuardInstall = 102;  // MADV_GUARD_INSTALL, since Linux 6.13
  auto size = static_cast<size_t>(getpagesize());
  void *page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  bool has = madvise(page, size, kGuardInstall) == 0;
  munmap(page, size);
  return has;
}
