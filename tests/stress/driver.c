// The command line, and the outside threads that keep the runtime supplied with actors.
#include <getopt.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/stress/stress.h"

static const char usage[] =
    "Usage: %s [--seed=N] [--workers=N] [--operations=N | --seconds=N]\n"
    "  --seed        default 1\n"
    "  --workers     0 is the debug scheduler, where a seed and a count give one schedule;\n"
    "                default: one run each at 0, 1, 2, 4, 8 and 64\n"
    "  --operations  end each run after at least this many\n"
    "  --seconds     end each run after this long; default 0.5\n";

// A round takes milliseconds, so with none for this long the process has hung, and SIGALRM ends it.
enum { HUNG_SECONDS = 120, MOST_DRIVERS = 4, ACTOR_DEPTH = 3 };

struct settings {
  double seed, workers, operations, seconds;
};

struct run {
  struct world world;
  uint64_t operations;
  double deadline;
  atomic_uint_fast64_t done;
};

struct driver {
  struct run *run;
  struct actor actor;
  pthread_t thread;
};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static uint64_t total(const struct actor *actor) {
  uint64_t sum = 0;
  for (int i = 0; i < TALLIES; i++) sum += actor->tallies[i];
  return sum;
}

static void *drive(void *arg) {
  struct driver *driver = arg;
  struct run *run = driver->run;
  struct actor *actor = &driver->actor;
  do {
    alarm(HUNG_SECONDS);
    uint64_t before = total(actor);
    submit_children(NULL, actor);
    actor_act(NULL, actor);
    if (pick(actor, 16) == 0) {
      weft_runtime_pause(run->world.runtime);
      usleep(20);
      weft_runtime_resume(run->world.runtime);
    }
    if (pick(actor, 16) == 0) world_inspect(actor);
    atomic_fetch_add_explicit(&run->done, total(actor) - before, memory_order_relaxed);
  } while (run->operations ? run->done < run->operations : now() < run->deadline);
  return NULL;
}

static void report(const struct actor *all, double seconds) {
  static const char *const names[TALLIES] = {"forks",  "loop bodies", "tasks",
                                             "leases", "waits",       "device calls"};
  printf("%" PRIu64 " operations in %.1f s", total(all), seconds);
  for (int i = 0; i < TALLIES; i++)
    if (all->tallies[i]) printf(", %" PRIu64 " %s", all->tallies[i], names[i]);
  printf("\n");
}

static void run_once(const struct settings *settings, uint64_t seed, int workers,
                     const struct extension *extension) {
  printf("--seed=%" PRIu64 " --workers=%d: ", seed, workers);
  fflush(stdout);
  struct run run = {.world.extension = extension, .operations = (uint64_t)settings->operations};
  world_start(&run.world, workers, seed);
  double start = now();
  run.deadline = start + settings->seconds;
  struct actor all = {&run.world, seed, ACTOR_DEPTH + 2, {0}};
  struct driver drivers[MOST_DRIVERS];
  int count = workers < MOST_DRIVERS ? workers + 1 : MOST_DRIVERS;
  for (int i = 0; i < count; i++) {
    drivers[i] = (struct driver){.run = &run, .actor = actor_child(&all)};
    REQUIRE(pthread_create(&drivers[i].thread, NULL, drive, &drivers[i]) == 0);
  }
  for (int i = 0; i < count; i++) {
    REQUIRE(pthread_join(drivers[i].thread, NULL) == 0);
    actor_absorb(&all, &drivers[i].actor);
  }
  world_finish(&run.world);
  report(&all, now() - start);
}

static bool parse(int argc, char **argv, struct settings *settings) {
  static const struct option flags[] = {{"seed", required_argument, NULL, 0},
                                        {"workers", required_argument, NULL, 1},
                                        {"operations", required_argument, NULL, 2},
                                        {"seconds", required_argument, NULL, 3},
                                        {0}};
  double *values[] = {&settings->seed, &settings->workers, &settings->operations,
                      &settings->seconds};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far
  for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
    if (flag == '?') return false;
    char *end;
    double value = strtod(optarg, &end);
    if (end == optarg || *end || !(value >= 0 && value <= 1e15)) return false;
    *values[flag] = value;
  }
  return optind == argc && settings->workers <= (double)WEFT_MAX_WORKERS;
}

int stress_main(int argc, char **argv, const struct extension *extension) {
  struct settings settings = {.seed = 1, .workers = -1, .seconds = 0.5};
  if (!parse(argc, argv, &settings)) {
    fprintf(stderr, usage, argv[0]);
    return 2;
  }
  uint64_t seed = (uint64_t)settings.seed;
  static const int every_count[] = {0, 1, 2, 4, 8, 64};
  if (settings.workers >= 0)
    run_once(&settings, seed, (int)settings.workers, extension);
  else
    for (size_t i = 0; i < COUNT_OF(every_count); i++)
      run_once(&settings, seed + i, every_count[i], extension);
  return 0;
}
