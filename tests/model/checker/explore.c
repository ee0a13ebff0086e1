// Makes the choices of each run, and reports the run that fails.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "tests/model/checker/run.h"

enum { MAX_DEVIATIONS = 8, MAX_CHOICES = 2 * MAX_STEPS, TRACED = 200, MAX_STALL = 300 };

struct run run;

static struct deviation {
  int position;
  int choice;
} deviations[MAX_DEVIATIONS];
static int deviation_count;

static uint8_t counts[MAX_CHOICES];  // how many ways each choice of this run could go
static int position;

static bool sampling;
static uint64_t seed, random_state;
static unsigned switch_odds, stale_odds;

static struct step {
  struct model_operation operation;
  uint64_t result;
  int thread;
  bool stale;
} steps[TRACED];
static int traced;

// SplitMix64.
static unsigned random_below(unsigned bound) {
  uint64_t bits = random_state += UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return (unsigned)(bits >> 32) % bound;
}

static int choose(int count, unsigned odds) {
  if (count < 2 || !run.begun) return 0;
  if (sampling) return random_below(odds) ? 0 : 1 + (int)random_below((unsigned)count - 1);
  int choice = 0;
  for (int i = 0; i < deviation_count; i++)
    if (deviations[i].position == position) choice = deviations[i].choice;
  if (choice >= count) model_fail("the scenario is not deterministic");
  counts[position++] = (uint8_t)count;
  return choice;
}

int choose_thread(int count) {
  return choose(count, switch_odds);
}

int choose_store(int count) {
  return choose(count, stale_odds);
}

int model_choose(int count) {
  return sampling ? (int)random_below((unsigned)count) : choose(count, 0);
}

int choose_stall(void) {
  return sampling && random_below(3) == 0 ? (int)random_below(MAX_STALL) : 0;
}

void trace(const struct model_operation *operation, uint64_t result, bool stale) {
  steps[traced++ % TRACED] = (struct step){*operation, result, run.thread, stale};
}

void model_begin(void) {
  run.begun = true;
}

void model_fail(const char *format, ...) {
  for (int i = traced < TRACED ? 0 : traced - TRACED; i < traced; i++) {
    const struct step *step = &steps[i % TRACED];
    fprintf(stderr, "%*s%d %s: %s (%p), %#" PRIx64 " -> %#" PRIx64 "%s\n", 2 * step->thread, "",
            step->thread, step->operation.function, step->operation.text, step->operation.word,
            step->operation.value, step->result, step->stale ? " STALE" : "");
  }
  fprintf(stderr, "run %" PRIu32 " failed in thread %d", run.number, run.thread);
  if (sampling) fprintf(stderr, " with WEFT_MODEL_SEED=%" PRIu64, seed);
  fputs(": ", stderr);
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  _exit(1);
}

static void report_crash(int signal) {
  model_fail("crash by signal %d", signal);
}

static void run_once(void (*scenario)(void)) {
  run = (struct run){.number = run.number + 1, .bug = run.bug};
  position = traced = 0;
  heap_reset();
  epoch_reset();
  kernel_reset();
  threads_run(scenario);
  heap_check_empty();
}

// Tries every way to add `left` more deviations after those in force.
static void deviate(void (*scenario)(void), int left) {
  run_once(scenario);
  if (left == 0) return;
  int first = deviation_count ? deviations[deviation_count - 1].position + 1 : 0, end = position;
  uint8_t seen[end + 1];
  memcpy(seen, counts, (size_t)end);
  struct deviation *added = &deviations[deviation_count++];
  for (added->position = first; added->position < end; added->position++)
    for (added->choice = 1; added->choice < seen[added->position]; added->choice++)
      deviate(scenario, left - 1);
  deviation_count--;
}

void model_explore(void (*scenario)(void), struct model_search search) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash}, NULL);
  run.bug = search.bug;
  if (search.deviations > MAX_DEVIATIONS) model_fail("at most %d deviations", MAX_DEVIATIONS);
  deviate(scenario, search.deviations);
  uint32_t enumerated = run.number;
  sampling = true;
  for (long sample = 0; sample < search.samples; sample++) {
    random_state = seed = search.seed + (uint64_t)sample;
    switch_odds = 2U << random_below(6);
    stale_odds = 2U << random_below(4);
    run_once(scenario);
  }
  printf("%" PRIu32 " runs with at most %d deviations, and %ld at random\n", enumerated,
         search.deviations, search.samples);
  fflush(stdout);
  _exit(0);
}
