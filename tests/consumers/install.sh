#!/usr/bin/env bash
# Uses an installed Weft with a plain compiler.
# shellcheck disable=SC2046 # pkg-config's output is several words
# shellcheck source=tests/consumers/common.sh
source "$(dirname "$0")/common.sh"

prefix=$work/prefix sources=$root/tests/consumers
"$dev" install "$prefix"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
cd "$work"

links_shared() {
  cc "$sources/workspace/host.c" $(pkg-config --cflags --libs "$1")
  ./a.out
}

links_static() {
  cc -static "$sources/workspace/host.c" $(pkg-config --static --cflags --libs weft-runtime)
  ./a.out
}

opens_with_dlopen() {
  cc "$sources/dlopen.c" $(pkg-config --cflags weft-runtime)
  ./a.out "$prefix/lib/lib$1.so.0"
}

linking=$sources/linking
shared() { "$@" $(pkg-config --cflags --libs weft-runtime); }

unloads_a_static_plugin() {
  cc -fPIC -shared "$linking/plugin.c" -o static.so $(pkg-config --cflags weft-runtime) \
    "$prefix/lib/libweft-runtime.a" -lck
  cc "$linking/host.c"
  ./a.out ./static.so
}

parks_in_catch_blocks_of_plugins() {
  shared cc -fPIC -shared "$linking/plugin.c" -o c.so
  shared c++ -fPIC -shared "$linking/catches.cc" -o cxx.so
  shared c++ -fPIC -shared "$linking/catches.cc" -o own.so -static-libstdc++ -Wl,--exclude-libs,ALL
  cp own.so another.so
  cc "$linking/host.c"
  ./a.out ./c.so ./own.so ./cxx.so ./another.so ./own.so ./c.so
}

parks_in_catch_blocks_with_static_libstdcxx() {
  shared c++ "$linking/catches.cc" -static-libstdc++ -Wl,--exclude-libs,ALL
  ./a.out
  c++ -static -Wl,--fatal-warnings "$linking/catches.cc" $(pkg-config --static --cflags --libs weft-runtime)
  ./a.out
}

keeps_exception_types() {
  shared c++ -fvisibility=hidden -fPIC -shared -DLIBRARY "$linking/hidden.cc" -o hidden.so
  shared c++ -fvisibility=hidden "$linking/hidden.cc" ./hidden.so
  ./a.out
}

stops_large_frames_at_the_guard() {
  shared cc "$linking/large_frame.c"
  has 'stack overflow in task' "$(./a.out 2>&1)"
}

gives_nvcc_its_flags() {
  "$("$dev" toolkit)/bin/nvcc" -x cu -c "$linking/catches.cc" $(pkg-config --variable=nvcc_cflags weft)
}

# Each symbol that the headers declare is there, and nothing else.
exports_the_public_api() {
  printf '#include <weft/%s.h>\n' "${@:2}" >all.c
  gcc -fsyntax-only -aux-info declared all.c $(pkg-config --cflags "$1")
  diff <(grep -F "$prefix/include" declared | grep -oP 'extern .*?\b\Kweft_\w+(?= \((?!\*))' | sort -u) \
    <(nm -D --defined-only "$prefix/lib/lib$1.so" | awk '$2 == "T" { print $3 }' | sort)
}

# NVTX's header defines weak symbols, which every user of it shares.
keeps_to_its_prefix() {
  diff /dev/null <(nm -g --defined-only "$prefix/lib/libweft.a" | awk '$2 ~ /^[^VW]$/ && $3 !~ /^weft_/')
  diff /dev/null <(nm -Dj --defined-only "$prefix/lib/libweft.so" | grep -v '^weft_')
}

headers_stand_alone() {
  local header
  for header in "$prefix"/include/weft/*.h; do
    echo "#include <weft/${header##*/}>" |
      "$@" -fsyntax-only -Wall -Wextra -Wconversion -Wshadow -Wpedantic -Werror \
        $(pkg-config --cflags weft) -
  done
}

check "libweft links through pkg-config" links_shared weft
check "libweft-runtime links through pkg-config" links_shared weft-runtime
check "the static library links" links_static
check "libweft works under dlopen" opens_with_dlopen weft
check "libweft-runtime works under dlopen" opens_with_dlopen weft-runtime
check "a plug-in that links Weft statically can be unloaded" unloads_a_static_plugin
check "tasks park in catch blocks under several C++ runtimes" parks_in_catch_blocks_of_plugins
check "tasks park in catch blocks under a static libstdc++" parks_in_catch_blocks_with_static_libstdcxx
check "exceptions keep their types under hidden visibility" keeps_exception_types
check "a large frame cannot step over its stack's guard" stops_large_frames_at_the_guard
check "nvcc takes the flags that are meant for it" gives_nvcc_its_flags
check "libweft exports what its headers declare" exports_the_public_api weft runtime cuda blas
check "libweft-runtime exports what its headers declare" exports_the_public_api weft-runtime runtime
check "every global symbol starts with weft_" keeps_to_its_prefix
check "each header compiles alone as C11" headers_stand_alone cc -xc -std=c11
check "each header compiles alone as C++17" headers_stand_alone c++ -xc++ -std=c++17
finish
