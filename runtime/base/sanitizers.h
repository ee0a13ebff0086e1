// Which sanitizer, if any, this build has. gcc and clang each say so in their own way.
#ifndef WEFT_RUNTIME_BASE_SANITIZERS_H_
#define WEFT_RUNTIME_BASE_SANITIZERS_H_

#ifdef __has_feature
#define WEFT__HAS(feature) __has_feature(feature)
#else
#define WEFT__HAS(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || WEFT__HAS(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define WEFT__WITH_ASAN(...) __VA_ARGS__
#else
#define WEFT__WITH_ASAN(...)
#endif

#if defined(__SANITIZE_THREAD__) || WEFT__HAS(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define WEFT__WITH_TSAN(...) __VA_ARGS__
#else
#define WEFT__WITH_TSAN(...)
#endif

#endif
