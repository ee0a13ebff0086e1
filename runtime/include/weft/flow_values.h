// What one step of a flow hands to the next. Host and device code share this header.
#ifndef WEFT_FLOW_VALUES_H_
#define WEFT_FLOW_VALUES_H_

#include <stddef.h>
#include <stdint.h>

enum { WEFT_MAX_VALUES = 8, WEFT_VALUE_BYTES = 32 };

// A number, a pointer or a small struct, which is copied in and out of `bytes`.
typedef union weft_value {
  unsigned char bytes[WEFT_VALUE_BYTES];
  int8_t i8;
  int16_t i16;
  int32_t i32;
  int64_t i64;
  uint8_t u8;
  uint16_t u16;
  uint32_t u32;
  uint64_t u64;
  float f32;
  double f64;
  void *pointer;
} weft_value;

typedef struct weft_values {
  size_t count;
  weft_value at[WEFT_MAX_VALUES];
} weft_values;

#endif
