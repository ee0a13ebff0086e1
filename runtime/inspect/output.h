// Writing users' text so that it stays text.
#ifndef WEFT_RUNTIME_INSPECT_OUTPUT_H_
#define WEFT_RUNTIME_INSPECT_OUTPUT_H_

#include <string.h>
#include <weft/inspect.h>

// Copies as much as fits, and always ends it. NULL is an empty string.
static inline void weft__copy_text(char *to, size_t size, const char *text) {
  size_t length = text ? strnlen(text, size - 1) : 0;
  if (length) memcpy(to, text, length);
  to[length] = '\0';
}

// For the inside of a quoted string. Control characters and bytes that are not UTF-8 become '?'.
void weft__write_escaped(FILE *file, const char *text, weft_format format);

// Writes `before`, and then `text` in quotes, for JSON or people.
void weft__write_quoted(FILE *file, const char *before, const char *text);

// Flushes the file, and fails if any write to it has.
weft_status weft__write_end(FILE *file, const char *what);

#endif
