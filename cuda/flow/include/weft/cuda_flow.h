// Flow steps for devices. <weft/flow.h> gives the rules, and <weft/flow_kernels.cuh> makes kernels
// for then, bulk and reduce steps.
//
// A step runs on the device whose group the flow is in, and fails in any other group. It is
// complete for the next device step once it is enqueued, on any device. Arguments are copied when
// the flow is built, and their sizes are checked against the kernel's. A weft_kernel is not copied.
//
// weft_flow_repeat_n replays its body as a CUDA graph if that is a chain of *fixed* steps on one
// device. Every step here is fixed unless it says otherwise.
#ifndef WEFT_CUDA_FLOW_H_
#define WEFT_CUDA_FLOW_H_

#include <weft/flow.h>
#include <weft/kernel.h>

WEFT__BEGIN

enum { WEFT_MAX_ARGUMENTS = 32, WEFT_MAX_ARGUMENT_BYTES = 32764 };

typedef struct weft_argument {
  const void *data;
  size_t size;
} weft_argument;

// A variable as an argument, and the argument of a function that takes `weft_no_args`.
#ifdef __cplusplus
#define WEFT_ARGUMENT(variable) (weft_argument{&(variable), sizeof(variable)})
#define WEFT_NO_ARGS (weft_argument{"", 1})
#else
#define WEFT_ARGUMENT(variable) ((weft_argument){&(variable), sizeof(variable)})
#define WEFT_NO_ARGS ((weft_argument){"", 1})
#endif

// One thread calls a WEFT_THEN_KERNEL, whose result becomes the only value.
WEFT_MUST_CHECK weft_flow *weft_flow_then_kernel(weft_flow *flow, weft_kernel *kernel,
                                                 weft_argument args);

// The same for the other outcomes. The kernel may take two int32_t values: the status's `code` and
// `native`. They do not wait for earlier work, so they never see its faults. Not fixed.
WEFT_MUST_CHECK weft_flow *weft_flow_upon_error_kernel(weft_flow *flow, weft_kernel *kernel,
                                                       weft_argument args);
WEFT_MUST_CHECK weft_flow *weft_flow_upon_stopped_kernel(weft_flow *flow, weft_kernel *kernel,
                                                         weft_argument args);

typedef struct weft_bulk {
  size_t count;
  weft_kernel *kernel;  // a WEFT_BULK_KERNEL
  weft_argument args;
  // Optional. Runs instead in a group with no device. Its `arg` is the copy of `args`, to be read.
  weft_bulk_fn host;
  // Optional, and copied. Each takes an equal run of the indices, wherever the flow is, and all
  // must be able to reach the memory. The step is then not fixed.
  weft_device *const *devices;
  size_t device_count;
} weft_bulk;

// Calls the kernel's function for each index below `count`. Keeps the values.
WEFT_MUST_CHECK weft_flow *weft_flow_bulk_kernel(weft_flow *flow, const weft_bulk *bulk);

// Launches any kernel, with one argument for each of its parameters. Keeps the values.
WEFT_MUST_CHECK weft_flow *weft_flow_launch(weft_flow *flow, weft_kernel *kernel,
                                            weft_launch launch, const weft_argument *args,
                                            size_t count);

// Gives `fn` the flow's stream, to add work to and not to release. Keeps the values. Not fixed.
// If `fn` fails, the leases and mutexes that it took are released at once.
typedef weft_status (*weft_enqueue_fn)(weft_task *task, void *arg, const weft_stream *stream);
WEFT_MUST_CHECK weft_flow *weft_flow_enqueue(weft_flow *flow, weft_enqueue_fn fn, void *arg);

// The same for a function that enqueues the same work on every call and does nothing else, so that
// a repeat may call it for only some rounds, inside a stream capture. It must not wait.
typedef weft_status (*weft_enqueue_fixed_fn)(void *arg, const weft_stream *stream);
WEFT_MUST_CHECK weft_flow *weft_flow_enqueue_fixed(weft_flow *flow, weft_enqueue_fixed_fn fn,
                                                   void *arg);

typedef enum weft_number {
  WEFT_I8 = 1,
  WEFT_I16,
  WEFT_I32,
  WEFT_I64,
  WEFT_U8,
  WEFT_U16,
  WEFT_U32,
  WEFT_U64,
  WEFT_F32,
  WEFT_F64,
} weft_number;

// Integer sums wrap around. A minimum or maximum passes over NaNs, and that of no numbers is the
// type's opposite extreme.
typedef enum weft_operator { WEFT_SUM = 1, WEFT_MIN, WEFT_MAX } weft_operator;

// Combines `count` elements in memory that the device can read. The result, of the same type,
// becomes the only value. The same data at the same address gives the same bits.
WEFT_MUST_CHECK weft_flow *weft_flow_reduce(weft_flow *flow, const void *data, size_t count,
                                            weft_number type, weft_operator op);

// The same with a WEFT_REDUCE_KERNEL, and the element that its operator leaves others unchanged by.
WEFT_MUST_CHECK weft_flow *weft_flow_reduce_kernel(weft_flow *flow, const void *data, size_t count,
                                                   weft_kernel *kernel, weft_argument identity);

WEFT__END

#endif
