# shellcheck shell=bash disable=SC2154 # tools/dev sets $root

version() { sed -n 's/^    version = "\(.*\)",$/\1/p' "$root/MODULE.bazel"; }

# install_library PREFIX NAME DESCRIPTION CFLAGS LIBS
install_library() {
  local prefix=$1 name=$2 built=bazel-bin/tools/install header
  while read -r header; do
    install -Dm644 "$header" "$prefix/include/${header#*/include/}"
  done <"$built/$name.headers"
  install -Dm644 -t "$prefix/lib" "$built/lib$name.a"
  install -m755 "$built/lib$name.so" "$prefix/lib/lib$name.so.$(version)"
  ln -sf "lib$name.so.$(version)" "$prefix/lib/lib$name.so.0"
  ln -sf "lib$name.so.0" "$prefix/lib/lib$name.so"
  install -Dm644 /dev/stdin "$prefix/lib/pkgconfig/$name.pc" <<END
prefix=${prefix// /\\ }
libdir=\${prefix}/lib
nvcc_cflags=-I\${prefix}/include -Xcompiler -fstack-clash-protection $4

Name: $name
Description: $3
Version: $(version)
Cflags: -I\${prefix}/include -fstack-clash-protection $4
Libs: -L\${libdir} -Wl,-rpath,\${libdir} -l$name $5
Libs.private: -lck -lm -pthread
END
}

# dev_install PREFIX
dev_install() {
  [[ $# == 1 && $1 != -* ]] || die "usage: tools/dev install PREFIX"
  local prefix cuda
  prefix=$(realpath -m -- "$1")
  cuda=$(dirname "$CUDA_HOME"/targets/*/include)
  cd "$root" || return
  need_debian pkgconf
  say "building the libraries"
  quietly build --config=install //tools/install:{weft,weft-runtime}
  install_library "$prefix" weft-runtime "Weft's work-stealing runtime, without CUDA" '' ''
  install_library "$prefix" weft "A work-stealing runtime for CPUs and GPUs" "-isystem $cuda/include" \
    "-L$cuda/lib -Wl,-rpath,$cuda/lib -lcublas -lcudart"
  install -Dm644 -t "$prefix/share/weft" tools/gdb/weft.py
  say "installed; compile with PKG_CONFIG_PATH=$prefix/lib/pkgconfig"
}

# dev_release DIR: the last commit as a source archive, and the checksum to pin it by.
dev_release() {
  [[ $# == 1 && $1 != -* ]] || die "usage: tools/dev release DIR"
  local name archive
  name=weft-$(version)
  need_debian git
  mkdir -p -- "$1"
  archive=$(realpath -- "$1")/$name.tar.gz
  git -C "$root" archive --prefix="$name/" -o "$archive" HEAD
  sha256sum "$archive"
}
