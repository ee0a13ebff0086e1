// Errors are interned in a table that only grows, so that a status needs no owner.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/status.h>

#include "runtime/system.h"

enum { MAX_MESSAGE = 512, MAX_ERRORS = 65536, BUCKETS = 4096 };

struct entry {
  weft_error error;
  struct entry *next;
  char message[];
};

static struct entry *buckets[BUCKETS];
static size_t entries;

static weft_status code_alone(weft_code code) {
#define BARE(code) [code] = {code, 0, #code " (there was no room for the message)"}
  static const weft_error bare[] = {
      BARE(WEFT_FAILED),      BARE(WEFT_INVALID), BARE(WEFT_NO_MEMORY), BARE(WEFT_CANCELLED),
      BARE(WEFT_TIMED_OUT),   BARE(WEFT_BUSY),    BARE(WEFT_FULL),      BARE(WEFT_CLOSED),
      BARE(WEFT_UNAVAILABLE), BARE(WEFT_DEVICE),  BARE(WEFT_LIBRARY),
  };
#undef BARE
  return &bare[code];
}

// FNV-1a.
static struct entry **bucket_of(const weft_error *error) {
  uint32_t hash = 2166136261U ^ (uint32_t)error->native;
  for (const char *c = error->message; *c; c++) hash = (hash ^ (uint8_t)*c) * 16777619U;
  return &buckets[hash % BUCKETS];
}

static weft_status find(const struct entry *entry, const weft_error *error) {
  for (; entry; entry = entry->next) {
    if (entry->error.code == error->code && entry->error.native == error->native &&
        strcmp(entry->message, error->message) == 0) {
      return &entry->error;
    }
  }
  return NULL;
}

static weft_status intern(const weft_error *error) {
  struct entry **bucket = bucket_of(error);
  struct entry *first = WEFT__LOAD(bucket, ACQUIRE);  // pairs with the insertion below
  weft_status known = find(first, error);
  if (known) return known;

  size_t size = strlen(error->message) + 1;
  struct entry *entry =
      WEFT__LOAD(&entries, RELAXED) < MAX_ERRORS ? malloc(sizeof *entry + size) : NULL;
  if (!entry) return code_alone(error->code);
  entry->error = (weft_error){error->code, error->native, entry->message};
  memcpy(entry->message, error->message, size);
  do {
    entry->next = first;
    if (WEFT__CAS(bucket, &first, entry)) {
      WEFT__ADD(&entries, 1);
      return &entry->error;
    }
    known = find(first, error);
  } while (!known);
  free(entry);
  return known;
}

weft_status weft_fail(weft_code code, int native, const char *format, ...) {
  int saved = errno;
  char message[MAX_MESSAGE] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (code <= WEFT_SUCCESS || code > WEFT_LIBRARY) code = WEFT_FAILED;
  weft_status status = intern(&(weft_error){code, native, message});
  errno = saved;
  return status;
}
