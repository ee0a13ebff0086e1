// The cases that depend on the allocator. Two programs register them, with a suffix for the names.
#ifndef WEFT_BENCHMARKS_HOST_ALLOCATING_H_
#define WEFT_BENCHMARKS_HOST_ALLOCATING_H_

#include <string>

void RegisterSpawn(const std::string &suffix);
void RegisterSubmit(const std::string &suffix);

#endif
