// Kernels for the conformance tests. twins.c holds their host twins.

// Appends a decimal digit to *number, so that a result spells the order of launches.
extern "C" __global__ void append_digit(int *number, int digit) {
  *number = *number * 10 + digit;
}

// Holds its stream until the host sets *gate.
extern "C" __global__ void wait_for(const volatile int *gate) {
  while (!*gate) __nanosleep(1000);
}
