#include "runtime/inspect/output.h"

// The length of the printable UTF-8 character at `text`, or zero.
static int printable_length(const unsigned char *text) {
  static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
  if (*text < 0x80) return *text >= ' ' && *text != 0x7f;
  if (*text < 0xc0 || *text >= 0xf8) return 0;
  int length = 2 + (*text >= 0xe0) + (*text >= 0xf0);
  uint32_t code = *text & (0x7fU >> length);
  for (int i = 1; i < length; i++) {
    if (text[i] >> 6 != 2) return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  bool surrogate = code >= 0xd800 && code < 0xe000;
  return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

void weft__write_escaped(FILE *file, const char *text, weft_format format) {
  while (*text) {
    int length = printable_length((const unsigned char *)text);
    if (!length) {
      fputc('?', file);
    } else if (*text == '&' && format == WEFT_FORMAT_GRAPHVIZ) {
      fputs("&amp;", file);
    } else {
      if (*text == '"' || *text == '\\') fputc('\\', file);
      fwrite(text, 1, (size_t)length, file);
    }
    text += length ? length : 1;
  }
}

void weft__write_quoted(FILE *file, const char *before, const char *text) {
  fprintf(file, "%s\"", before);
  weft__write_escaped(file, text, WEFT_FORMAT_JSON);
  fputc('"', file);
}

weft_status weft__write_end(FILE *file, const char *what) {
  if (fflush(file) == 0 && !ferror(file)) return WEFT_OK;
  int error = errno;
  return weft_fail(WEFT_LIBRARY, error, "cannot write %s: %s", what, strerrordesc_np(error));
}
