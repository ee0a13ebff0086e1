#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/inspect/output.h"
#include "runtime/inspect/trace.h"

typedef const struct weft__trace_event event;

struct writer {
  FILE *file;
  const struct weft__trace *trace;
  int process;
  int row;
  event *named;  // the first of the row before
  int namesakes;
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_names(event *a, event *b) {
  int order = strcmp(a->row, b->row);
  return order ? order : ORDER(a->index, b->index);
}

// A key may be reused once its object is freed, so names tell rows apart too.
static int compare_rows(event *a, event *b) {
  int order = compare_names(a, b);
  return order ? order : ORDER((uintptr_t)a->key, (uintptr_t)b->key);
}

static int by_row(const void *left, const void *right) {
  event *a = left, *b = right;
  int order = compare_rows(a, b);
  return order ? order : ORDER(a->time, b->time);
}

static int by_task(const void *left, const void *right) {
  event *a = left, *b = right;
  return a->task != b->task ? ORDER(a->task, b->task) : ORDER(a->time, b->time);
}

// In microseconds. printf's %f would follow the locale.
static void write_time(const struct writer *writer, const char *key, int64_t time) {
  fprintf(writer->file, ",\"%s\":%" PRId64 ".%03" PRId64, key, time / 1000, time % 1000);
}

// Leaves the object open.
static void begin(const struct writer *writer, char phase, const char *name, int64_t time) {
  fprintf(writer->file, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d", phase, writer->process,
          writer->row);
  weft__write_quoted(writer->file, ",\"name\":", name);
  write_time(writer, "ts", time - writer->trace->began);
}

static void name_row(struct writer *writer, event *first) {
  writer->row++;
  begin(writer, 'M', "thread_name", writer->trace->began);
  fputs(",\"args\":{\"name\":\"", writer->file);
  weft__write_escaped(writer->file, first->row, WEFT_FORMAT_JSON);
  if (first->index == WEFT__GUEST_INDEX) {
    fputs(" (outside threads)", writer->file);
  } else if (first->index != WEFT__NO_INDEX) {
    fprintf(writer->file, " worker %d", first->index);
  }
  bool same = writer->named && compare_names(writer->named, first) == 0;
  writer->namesakes = same ? writer->namesakes + 1 : 1;
  writer->named = first;
  if (same) fprintf(writer->file, " %d", writer->namesakes);
  fputs("\"}}", writer->file);
}

static void begin_slice(const struct writer *writer, const char *category, const char *name,
                        int64_t from, int64_t to) {
  begin(writer, 'X', name, from);
  write_time(writer, "dur", to - from);
  weft__write_quoted(writer->file, ",\"cat\":", category);
}

// What a worker did between two events, of which one is NULL at the edge of the trace.
static void write_activity(const struct writer *writer, event *first, event *last) {
  event *known = first ? first : last;
  int64_t from = first ? first->time : writer->trace->began;
  int64_t to = last ? last->time : writer->trace->ended;
  if (!known->task) {
    begin_slice(writer, "sleep", "asleep", from, to);
    fputc('}', writer->file);
    return;
  }
  bool named = known->kind != WEFT__TRACE_PARK && *known->name;
  begin_slice(writer, "task", named ? known->name : "task", from, to);
  fprintf(writer->file, ",\"args\":{\"task\":%" PRIu32 ",\"resumed\":%s", known->task,
          known->kind == WEFT__TRACE_RESUME ? "true" : "false");
  if (last && last->kind == WEFT__TRACE_PARK) {
    weft__write_quoted(writer->file, ",\"parks_for\":", last->name);
  }
  fputs("}}", writer->file);
}

// Returns the first event of the next row.
static event *write_row(struct writer *writer, event *first, event *end) {
  name_row(writer, first);
  int64_t free_from = writer->trace->began;
  event *open = NULL, *at = first;
  for (; at < end && compare_rows(at, first) == 0; at++) {
    if (at->kind == WEFT__TRACE_SPAN) {
      int64_t from = weft__min(at->began > free_from ? at->began : free_from, at->time);
      begin_slice(writer, "span", at->name, from, at->time);
      fputc('}', writer->file);
      free_from = at->time;
    } else if (at->kind == WEFT__TRACE_STEAL) {
      begin(writer, 'i', "steal", at->time);
      fprintf(writer->file, ",\"cat\":\"steal\",\"s\":\"t\",\"args\":{\"from\":%d}}", at->victim);
    } else {
      bool opens = at->kind < WEFT__TRACE_END;
      if (open || (at == first && !opens)) write_activity(writer, open, at);
      open = opens ? at : NULL;
    }
  }
  // In a full trace the end was probably dropped, and its time is not known.
  if (open && !writer->trace->dropped) write_activity(writer, open, NULL);
  return at;
}

static void write_park_edge(const struct writer *writer, char phase, event *park, int64_t time) {
  begin(writer, phase, "parked", time);
  fprintf(writer->file, ",\"cat\":\"park\",\"id2\":{\"local\":\"%" PRIu32 "\"}", park->task);
  fprintf(writer->file, ",\"args\":{\"task\":%" PRIu32, park->task);
  weft__write_quoted(writer->file, ",\"waits_for\":", park->name);
  fputs("}}", writer->file);
}

static void write_parks(const struct writer *writer, event *at, event *end) {
  for (; at < end; at++) {
    if (at->kind != WEFT__TRACE_PARK) continue;
    event *next = at + 1 < end && at[1].task == at->task ? at + 1 : NULL;
    if (writer->trace->dropped && !(next && next->kind == WEFT__TRACE_RESUME)) continue;
    write_park_edge(writer, 'b', at, at->time);
    write_park_edge(writer, 'e', at, next ? next->time : writer->trace->ended);
  }
}

weft_status weft__trace_write(const struct weft__trace *trace, FILE *file) {
  size_t count = 0;
  for (size_t i = 0; i < trace->count; i++) {
    if (trace->events[i].kind != WEFT__TRACE_UNUSED) trace->events[count++] = trace->events[i];
  }
  event *end = trace->events + count;
  struct writer writer = {.file = file, .trace = trace, .process = getpid()};
  fprintf(file,
          "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"dropped_events\":%zu},\"traceEvents\":[\n"
          "{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":\"Weft\"}}",
          trace->dropped, writer.process);
  qsort(trace->events, count, sizeof *end, by_row);
  for (event *at = trace->events; at < end;) at = write_row(&writer, at, end);
  qsort(trace->events, count, sizeof *end, by_task);
  write_parks(&writer, trace->events, end);
  fputs("\n]}\n", file);
  return weft__write_end(file, "the trace");
}
