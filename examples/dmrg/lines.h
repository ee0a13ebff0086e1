// Splits a text file into lines of words, and words into numbers, with errors that name the line.
#ifndef WEFT_EXAMPLES_DMRG_LINES_H_
#define WEFT_EXAMPLES_DMRG_LINES_H_

#include "examples/dmrg/workload.h"

enum { DMRG_MAX_WORDS = 8 };

typedef struct dmrg_lines {
  FILE *file;
  const char *name;
  dmrg_error *error;
  bool failed;
  size_t number;
  size_t word_count;  // may be more than `words` holds
  const char *words[DMRG_MAX_WORDS];
  char text[DMRG_MAX_LINE + 1];
} dmrg_lines;

// Moves to the next line that has words. Returns false at the end of the file or on a failure.
bool dmrg_lines_next(dmrg_lines *lines);

// Records an error at the current line, and returns false.
__attribute__((format(printf, 2, 3))) bool dmrg_lines_fail(dmrg_lines *lines, const char *format,
                                                           ...);

// These read word `index`, which errors call `what`.
bool dmrg_lines_integer(dmrg_lines *lines, size_t index, const char *what, int least, int most,
                        int *value);
bool dmrg_lines_real(dmrg_lines *lines, size_t index, const char *what, double *value);

#endif  // WEFT_EXAMPLES_DMRG_LINES_H_
