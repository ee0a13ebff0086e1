#include "tests/stress/stress.h"

int main(int argc, char **argv) {
  return stress_main(argc, argv, NULL);
}
