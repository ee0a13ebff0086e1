#include "cuda/simulator/object.h"

#include <search.h>
#include <stdlib.h>

#include "cuda/simulator/call.h"

static LIST_HEAD(, sim_object) lists[SIM_KINDS];
static void *by_address;

static int compare_addresses(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void *weft__sim_create_object(size_t size, struct sim_object header) {
  struct sim_object *object = calloc(1, size);
  if (!object || !tsearch(object, &by_address, compare_addresses)) {
    free(object);
    return NULL;
  }
  *object = header;
  LIST_INSERT_HEAD(&lists[header.kind], object, link);
  if (object->counter) ++*object->counter;
  return object;
}

void weft__sim_destroy_object(void *object) {
  struct sim_object *header = object;
  if (header->finalize) header->finalize(object);
  if (header->counter) --*header->counter;
  LIST_REMOVE(header, link);
  tdelete(object, &by_address, compare_addresses);
  free(object);
}

void weft__sim_destroy_objects(int device) {
  for (int kind = 0; kind < SIM_KINDS; kind++) {
    struct sim_object *next = NULL;
    for (struct sim_object *object = LIST_FIRST(&lists[kind]); object; object = next) {
      next = LIST_NEXT(object, link);
      if (object->device == device) weft__sim_destroy_object(object);
    }
  }
}

bool weft__sim_is_object(const void *handle, enum sim_kind kind) {
  return handle && tfind(handle, &by_address, compare_addresses) &&
         ((const struct sim_object *)handle)->kind == kind;
}

cudaError_t weft__sim_destroy_handle(void *handle, enum sim_kind kind) {
  SIM_REQUIRE(weft__sim_is_object(handle, kind), cudaErrorInvalidResourceHandle);
  int device = ((struct sim_object *)handle)->device;
  weft__sim_destroy_object(handle);
  return weft__sim_report(weft__sim_device(device)->fault);
}

void *weft__sim_first_object(enum sim_kind kind) {
  return LIST_FIRST(&lists[kind]);
}
