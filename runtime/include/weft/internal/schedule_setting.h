// The value of WEFT_SCHEDULE. The debug scheduler and a simulated device both obey it, and neither
// links the other, so this is all inline.
#ifndef WEFT_INTERNAL_SCHEDULE_SETTING_H_
#define WEFT_INTERNAL_SCHEDULE_SETTING_H_

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

// Numbered as the public enumerations of schedules are.
enum { WEFT__ORDER_UNSET, WEFT__ORDER_FIFO, WEFT__ORDER_LIFO, WEFT__ORDER_RANDOM };

struct weft__schedule_setting {
  int order;
  bool has_seed;  // if not, `seed` is one that every caller in the process gets
  uint64_t seed;
};

static inline uint64_t weft__seed_of_process(void) {
  uint32_t words[4];
  memcpy(words, (const void *)getauxval(AT_RANDOM), sizeof words);
  return words[0] ^ words[1] ^ words[2] ^ words[3];
}

static inline bool weft__parse_seed(const char *digit, uint64_t *seed) {
  *seed = 0;
  do {
    if (*digit < '0' || *digit > '9' || __builtin_mul_overflow(*seed, 10, seed) ||
        __builtin_add_overflow(*seed, *digit - '0', seed)) {
      return false;
    }
  } while (*++digit);
  return true;
}

// Returns false unless `text` is NULL, empty, fifo, lifo, random or random:SEED.
static inline bool weft__parse_schedule(const char *text, struct weft__schedule_setting *setting) {
  static const char *const names[] = {"", "fifo", "lifo", "random"};
  static const char prefix[] = "random:";
  setting->has_seed = false;
  setting->seed = weft__seed_of_process();
  for (setting->order = WEFT__ORDER_UNSET; setting->order <= WEFT__ORDER_RANDOM; setting->order++) {
    if (!text || strcmp(text, names[setting->order]) == 0) return true;
  }
  setting->order = WEFT__ORDER_RANDOM;
  setting->has_seed = true;
  return strncmp(text, prefix, strlen(prefix)) == 0 &&
         weft__parse_seed(text + strlen(prefix), &setting->seed);
}

#endif
