// What the kernel says about this process.
#ifndef WEFT_TESTS_RUNTIME_PROCESS_H_
#define WEFT_TESTS_RUNTIME_PROCESS_H_

#include <cstdint>
#include <string>
#include <vector>

#ifdef __has_feature
inline constexpr bool kThreadSanitized = __has_feature(thread_sanitizer);
inline constexpr bool kSanitized = kThreadSanitized || __has_feature(address_sanitizer);
#else
inline constexpr bool kThreadSanitized = false;
inline constexpr bool kSanitized = false;
#endif

// Nanoseconds: on the monotonic clock, and of processor time for all threads and for this one.
int64_t Now();
int64_t CpuTime();
int64_t ThreadCpuTime();

// Unlike pthread_self, the compiler cannot keep this across a park.
long ThreadId();

std::vector<int> AllowedCpus();
void AllowCpus(const std::vector<int> &cpus);

std::vector<std::string> ThreadNames();
size_t DescriptorCount();
int64_t MappedBytes();
int64_t ResidentBytes();
int64_t PageTableBytes();

// Whether guard pages can be had without a mapping each, of which a process gets about 65,000.
bool HasGuardRegions();

#endif
