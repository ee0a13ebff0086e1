// Makes one call of malloc fail, in a program that is linked with --wrap=malloc.
#ifndef WEFT_TESTS_FLOW_FAILING_MALLOC_H_
#define WEFT_TESTS_FLOW_FAILING_MALLOC_H_

#ifdef __cplusplus
extern "C" {
#endif

// The `nth` call from now fails; 0 is none. Returns what was left of the previous count, which is
// positive if that failure never came.
long fail_malloc(long nth);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_TESTS_FLOW_FAILING_MALLOC_H_
