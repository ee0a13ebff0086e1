#include "runtime/base/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stddef.h>

void weft__keep_loaded(uintptr_t address) {
  int saved = errno;
  Dl_info info;
  void *found;
  if (dladdr1((void *)address, &info, &found, RTLD_DL_LINKMAP)) {
    const struct link_map *library = found;
    // The program itself has no name. To name dlopen here would make every static link warn.
    __typeof__(dlopen) *open_library =
        *library->l_name ? (__typeof__(dlopen) *)dlsym(RTLD_DEFAULT, "dlopen") : NULL;
    if (open_library) open_library(library->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  errno = saved;
}

__attribute__((constructor)) static void keep_weft_loaded(void) {
  weft__keep_loaded((uintptr_t)keep_weft_loaded);
}
