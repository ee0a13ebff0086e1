#include "runtime/inspect/setup.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/inspect.h>

#include "runtime/inspect/deadlock.h"
#include "runtime/inspect/overflow.h"
#include "runtime/inspect/trace_events.h"

const struct weft__probes weft__inspect_probes = {
    .on_task = weft__note_task,
    .on_worker = weft__note_worker,
    .on_idle = weft__detector_arm,
    .on_tick = weft__detector_tick,
    .on_thread_start = weft__signal_stack_begin,
    .on_thread_end = weft__signal_stack_end,
    .on_new_guest = weft__signal_stack_map,
};

// For tools/gdb/weft.py, which then needs no debugging information. It names these in order.
__attribute__((used)) const size_t weft__layout[] = {
    WEFT__FIBERS * sizeof *weft__lists,    offsetof(struct weft__listing, id),
    offsetof(struct weft__fiber, listing), offsetof(struct weft__fiber, context),
    offsetof(struct weft__fiber, worker),  offsetof(struct weft__fiber, stack.saved),
    offsetof(struct weft__fiber, source),  offsetof(struct weft__fiber, waits_for),
    offsetof(struct weft__context, name),  offsetof(struct weft__worker, running),
};

static weft_status outcome;
static bool overflow_report_is_off;
static FILE *trace_file;
static pid_t traced_process;

static weft_status serve_snapshots(const char *name) {
  static const char *const names[] = {"text", "json", "graphviz"};
  if (!name || !*name) return WEFT_OK;
  for (weft_format format = WEFT_FORMAT_TEXT; format <= WEFT_FORMAT_GRAPHVIZ; format++) {
    if (strcmp(name, names[format]) == 0) return weft_snapshot_on_signal(SIGUSR1, stderr, format);
  }
  return weft_fail(WEFT_INVALID, 0,
                   "WEFT_SNAPSHOT is \"%.64s\", but must be text, json or graphviz", name);
}

static void write_trace(void) {
  if (traced_process != getpid()) return;
  weft_status status = weft_trace_stop(trace_file);
  if (status) fprintf(stderr, "weft: WEFT_TRACE: %s\n", status->message);
  fclose(trace_file);
}

static weft_status trace_until_exit(const char *path) {
  if (!path || !*path) return WEFT_OK;
  trace_file = fopen(path, "we");
  if (!trace_file) {
    int error = errno;
    return weft_fail(WEFT_INVALID, error, "cannot write WEFT_TRACE's file \"%s\": %s", path,
                     strerrordesc_np(error));
  }
  WEFT_TRY(weft_trace_start(0));
  traced_process = getpid();
  atexit(write_trace);
  return WEFT_OK;
}

static weft_status read_overflow_report(const char *value) {
  if (!value || !*value || strcmp(value, "on") == 0) return WEFT_OK;
  overflow_report_is_off = strcmp(value, "off") == 0;
  if (overflow_report_is_off) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "WEFT_OVERFLOW_REPORT is \"%.64s\", but must be on or off",
                   value);
}

static void set_up(void) {
  weft__overflow_prepare();
  outcome = read_overflow_report(secure_getenv("WEFT_OVERFLOW_REPORT"));
  if (!outcome) outcome = serve_snapshots(secure_getenv("WEFT_SNAPSHOT"));
  if (!outcome) outcome = trace_until_exit(secure_getenv("WEFT_TRACE"));
}

weft_status weft__inspect_set_up(bool report_overflows) {
  static pthread_once_t once = PTHREAD_ONCE_INIT, installed = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up);
  if (!outcome && report_overflows && !overflow_report_is_off)
    pthread_once(&installed, weft__overflow_install);
  return outcome;
}
