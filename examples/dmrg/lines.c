#include "examples/dmrg/lines.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool dmrg_lines_fail(dmrg_lines *lines, const char *format, ...) {
  char what[200];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  // Quoted words may hold control characters, or look-alikes such as a no-break space.
  for (char *c = what; *c; c++)
    if (!isprint((unsigned char)*c)) *c = '?';
  (void)snprintf(lines->error->message, sizeof lines->error->message, "%s:%zu: %s", lines->name,
                 lines->number ? lines->number : 1, what);
  lines->failed = true;
  return false;
}

// Reads a byte, with CR and CRLF as LF.
static int next_byte(FILE *file) {
  int byte = getc_unlocked(file);
  if (byte != '\r') return byte;
  byte = getc_unlocked(file);
  if (byte != '\n') (void)ungetc(byte, file);
  return '\n';
}

static bool read_line(dmrg_lines *lines) {
  size_t length = 0;
  bool in_comment = false;
  int byte = next_byte(lines->file);
  const bool at_end = byte == EOF;
  lines->number += !at_end;
  for (; byte != EOF && byte != '\n'; byte = next_byte(lines->file)) {
    if (byte == '\0')
      return dmrg_lines_fail(lines, "a zero byte: save the file as UTF-8 or ASCII text");
    in_comment |= byte == '#';
    if (in_comment) continue;
    if (length == DMRG_MAX_LINE)
      return dmrg_lines_fail(lines, "the line is longer than the limit of %d bytes", DMRG_MAX_LINE);
    lines->text[length++] = (char)byte;
  }
  lines->text[length] = '\0';
  return ferror(lines->file) ? dmrg_lines_fail(lines, "%m") : !at_end;
}

bool dmrg_lines_next(dmrg_lines *lines) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  lines->word_count = 0;
  while (lines->word_count == 0 && read_line(lines)) {
    char *rest = lines->text;
    if (lines->number == 1 && strncmp(rest, byte_order_mark, 3) == 0) rest += 3;
    for (const char *word = NULL; (word = strtok_r(rest, " \t\f\v", &rest)); lines->word_count++)
      if (lines->word_count < DMRG_MAX_WORDS) lines->words[lines->word_count] = word;
  }
  return lines->word_count > 0;
}

bool dmrg_lines_integer(dmrg_lines *lines, size_t index, const char *what, int least, int most,
                        int *value) {
  const char *word = lines->words[index];
  char *end = NULL;
  long number = strtol(word, &end, 10);
  if (*end) return dmrg_lines_fail(lines, "%s must be a whole number, not '%.40s'", what, word);
  if (number < least || number > most)
    return dmrg_lines_fail(lines, "%s is %.40s; the limits are %d and %d", what, word, least, most);
  *value = (int)number;
  return true;
}

bool dmrg_lines_real(dmrg_lines *lines, size_t index, const char *what, double *value) {
  const char *word = lines->words[index];
  char *end = NULL;
  *value = strtod(word, &end);
  if (*end || !isfinite(*value))
    return dmrg_lines_fail(lines, "%s must be a finite number such as -0.5 or 1e-3, not '%.40s'",
                           what, word);
  return true;
}
