#include "examples/dmrg/job.h"

int main(int argc, char **argv) {
  return dmrg_main(argc, argv);
}
