# shellcheck shell=bash disable=SC2154 # tools/dev sets $cache and $scratch
# A cross-compiler for --config=aarch64. Debian's ck for arm64 cannot be installed beside the
# machine's own, since their ck_md.h differ, so the arm64 packages are unpacked under $cache.

unpack_aarch64() {
  local prefix=$cache/aarch64 package
  local apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch"
    -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "APT::Sandbox::User=$(id -un)")
  say "unpacking from Debian for arm64 into $prefix: $*"
  mkdir -p "$prefix" "$scratch/lists/partial"
  cd "$scratch" || return
  "${apt[@]}" update >&2
  "${apt[@]}" download "${@/%/:arm64}" >&2
  for package in *.deb; do dpkg-deb --extract "$package" "$prefix"; done
  # Static libraries spare the programs a search path.
  find "$prefix" -name '*.so' -delete
  install /dev/stdin "$prefix/gcc" <<END
#!/bin/sh
exec aarch64-linux-gnu-gcc -isystem '$prefix/usr/include' -L'$prefix/usr/lib/aarch64-linux-gnu' "\$@"
END
  printf "build:aarch64 --repo_env='%s'\n" "CC=$prefix/gcc" AR=aarch64-linux-gnu-ar >"$prefix/bazelrc"
}

need_aarch64() {
  need_debian g++-aarch64-linux-gnu qemu-user
  [[ -f $cache/aarch64/bazelrc ]] || locked unpack_aarch64 libck-dev libgmock-dev libgtest-dev
}
