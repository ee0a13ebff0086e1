// Errors are interned in a table that only grows, so that a status needs no owner.
#include "runtime/base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/system.h"

enum {
  ROOT_BITS = 12,
  // Past this many records, each format has an allowance for each code: so many more messages in
  // full, and then so many with only their strings filled in, which usually name the cause.
  MAX_ERRORS = 65536,
  IN_FULL = 32,
  WITH_STRINGS = 256,
};

// A hash trie: each further bit of the hash picks a child. It needs no lock, and never rehashes.
struct entry {
  weft_error error;
  struct entry *children[2];
  uint32_t spent;  // of the allowance, if the message is a format
  char text[];     // empty if the message is another entry's
};

static struct entry *roots[1 << ROOT_BITS];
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

// FNV-1a, with its high bits then mixed into the low ones.
static uint64_t hash_of(const weft_error *error) {
  const uint64_t prime = 0x100000001b3, odd = 0x9e3779b97f4a7c15;
  uint64_t hash = ((uint64_t)error->code << 32 | (uint32_t)error->native) * odd;
  for (const char *c = error->message; *c; c++) hash = (hash ^ (uint8_t)*c) * prime;
  hash = (hash ^ hash >> 32) * odd;
  return hash ^ hash >> 32;
}

// The entry that equals `error`. If there is none it links and returns `fresh`, which may be NULL.
static struct entry *find(const weft_error *error, struct entry *fresh) {
  uint64_t hash = hash_of(error);
  struct entry **link = &roots[hash % (1 << ROOT_BITS)];
  for (hash >>= ROOT_BITS;; hash >>= 1) {
    struct entry *entry = WEFT__LOAD(link, ACQUIRE);  // pairs with the insertion below
    if (!entry && (!fresh || WEFT__CAS(link, &entry, fresh))) return fresh;
    if (entry->error.code == error->code && entry->error.native == error->native &&
        strcmp(entry->error.message, error->message) == 0) {
      return entry;
    }
    link = &entry->children[hash & 1];
  }
}

// NULL if there is no memory. Without `copy`, the message must last for ever.
static struct entry *intern(const weft_error *error, bool copy) {
  struct entry *known = find(error, NULL);
  if (known) return known;
  const size_t size = copy ? strlen(error->message) + 1 : 0;
  struct entry *fresh = malloc(sizeof *fresh + size);
  if (!fresh) return NULL;
  *fresh = (struct entry){.error = *error};
  if (copy) fresh->error.message = memcpy(fresh->text, error->message, size);
  known = find(error, fresh);
  if (known == fresh) {
    WEFT__ADD(&entries, 1);
  } else {
    free(fresh);
  }
  return known;
}

// How much of `message` the first `length` bytes of `format` made.
static size_t output_of(char *format, size_t length, va_list arguments, const char *message) {
  const char cut = format[length];
  format[length] = '\0';
  va_list copy;
  va_copy(copy, arguments);
  const int made = vsnprintf(NULL, 0, format, copy);
  va_end(copy);
  format[length] = cut;
  return strnlen(message, made > 0 ? (size_t)made : 0);
}

// Copies `format` to `text`, with each %s replaced by its part of `message`. Returns false if there
// is none, or if printf might refuse a part of the format.
static bool fill_in_strings(char *text, char *format, va_list arguments, const char *message) {
  size_t length = 0, copied = 0;
  for (size_t start, end = 0; format[start = end + strcspn(format + end, "%")];) {
    end = start + 1 + strspn(format + start + 1, "0123456789#-+ '.*hlLjzt");
    const char conversion = format[end++];
    if (!conversion || conversion == '$' || conversion == 'n') return false;
    if (conversion != 's') continue;
    const size_t from = output_of(format, start, arguments, message);
    const size_t to = output_of(format, end, arguments, message);
    snprintf(text + length, WEFT__MESSAGE_SIZE - length, "%.*s%.*s", (int)(start - copied),
             format + copied, (int)(to - from), message + from);
    length = strlen(text);
    copied = end;
  }
  snprintf(text + length, WEFT__MESSAGE_SIZE - length, "%s", format + copied);
  return copied > 0;
}

static bool spend(struct entry *format, uint32_t allowance) {
  return WEFT__LOAD(&format->spent, RELAXED) < allowance &&
         WEFT__ADD(&format->spent, 1) < allowance;
}

static struct entry *intern_past_limit(weft_error error, const char *format, va_list arguments) {
  char pattern[WEFT__MESSAGE_SIZE], text[WEFT__MESSAGE_SIZE];
  snprintf(pattern, sizeof pattern, "%s", format);
  const char *words = strcmp(format, "%s") ? pattern : "%s (too many different messages to keep)";
  struct entry *kept = intern(&(weft_error){error.code, 0, words}, true);
  if (!kept) return NULL;
  if (spend(kept, IN_FULL)) return intern(&error, true);
  if (fill_in_strings(text, pattern, arguments, error.message)) {
    error.message = text;
    struct entry *known = find(&error, NULL);
    if (known) return known;
    if (spend(kept, IN_FULL + WITH_STRINGS)) return intern(&error, true);
  }
  error.message = kept->error.message;
  return intern(&error, false);
}

weft_status weft_fail(weft_code code, int native, const char *format, ...) {
  int saved = errno;
  char message[WEFT__MESSAGE_SIZE] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (code <= WEFT_SUCCESS || code > WEFT_LIBRARY) code = WEFT_FAILED;
  const weft_error error = {code, native, message};
  const struct entry *entry =
      WEFT__LOAD(&entries, RELAXED) < MAX_ERRORS ? intern(&error, true) : find(&error, NULL);
  if (!entry && WEFT__LOAD(&entries, RELAXED) >= MAX_ERRORS) {
    va_start(arguments, format);
    entry = intern_past_limit(error, format, arguments);
    va_end(arguments);
  }
  errno = saved;
  return entry ? &entry->error : code_alone(code);
}

weft_status weft__fail_verbatim(weft_code code, int native, const char *message) {
  int saved = errno;
  const struct entry *entry = intern(&(weft_error){code, native, message}, true);
  errno = saved;
  return entry ? &entry->error : code_alone(code);
}
