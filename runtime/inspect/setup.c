#include "runtime/inspect/setup.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/inspect.h>

#include "runtime/inspect/overflow.h"

static weft_status outcome;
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

static void set_up(void) {
  weft__overflow_install();
  outcome = serve_snapshots(secure_getenv("WEFT_SNAPSHOT"));
  if (!outcome) outcome = trace_until_exit(secure_getenv("WEFT_TRACE"));
}

weft_status weft__inspect_set_up(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up);
  return outcome;
}
