# shellcheck shell=bash disable=SC2154 # tools/dev sets $root, $cache and $scratch
# Runs Bazel with no network. Bazel's built-in rules name modules that it would download, so local
# stand-ins take their place: Debian's rules_cc and Skylib, copies from Bazel's own installation,
# and empty modules for those that C builds never load.

standins=$cache/standins-2

write_standins() {
  local builtin=("$cache"/bazel/share/bazel/install/*/) name
  mkdir -p "$standins"/{registry,rules_cc,rules_java,rules_python/python}
  cd "$standins" || return
  cp -r "${builtin[0]}/platforms" .
  cp -r "${builtin[0]}"/rules_java/{java,toolchains} rules_java
  cp -r /usr/share/bazel/rules/cc/cc rules_cc
  touch rules_python/python/BUILD
  for name in py_binary py_library py_test; do
    echo "def $name(**kwargs): native.$name(**kwargs)"
  done >rules_python/python/defs.bzl
  {
    echo "common --repository_disable_download --lockfile_mode=off --noenable_workspace"
    echo "common --registry=file://$standins/registry"
    echo "common:workspace --noenable_bzlmod --enable_workspace"
    echo "common:workspace --override_repository=bazel_skylib=/usr/share/bazel/tools/skylib"
    for name in rules_cc rules_python; do
      echo "common:workspace --override_repository=$name=$standins/$name"
    done
    for name in apple_support buildozer platforms protobuf rules_{cc,java,license,proto,python} zlib; do
      mkdir -p "$name"
      touch "$name"/{BUILD,WORKSPACE}
      echo "module(name = '$name')" >"$name/MODULE.bazel"
      echo "common --override_module=$name=$standins/$name"
    done
    echo "build --disk_cache=$cache/disk --experimental_disk_cache_gc_max_size=8G"
  } >bazelrc.new
  echo "use_repo(use_extension('//host:extension.bzl', 'host_platform'), 'host_platform')" \
    >>platforms/MODULE.bazel
  mv bazelrc.new bazelrc
}

# bazel ARGS...: conda-forge's Bazel, in the workspace that holds the current directory. Its wrapper
# script splits arguments at spaces, so this calls the binary behind it.
bazel() {
  [[ -f $standins/bazelrc ]] || locked write_standins
  [[ ! " $* " =~ \ --config=(clang|asan|tsan|cov)\  ]] || need_clang
  local rc=("--bazelrc=$standins/bazelrc")
  if [[ " $* " == *" --config=aarch64 "* ]]; then
    need_aarch64
    rc+=("--bazelrc=$cache/aarch64/bazelrc")
  fi
  [[ -t 2 ]] || rc+=("--bazelrc=$root/tools/lib/log.bazelrc")
  JAVA_HOME=$cache/bazel/lib/jvm WEFT_PEERS=$cache/peers "$cache/bazel/bin/bazel-real" \
    --output_user_root="$cache/bazel/share/bazel" "${rc[@]}" \
    --max_idle_secs=900 --host_jvm_args={-Xmx1g,-XX:+UseSerialGC,-XX:TieredStopAtLevel=1} "$@"
}

# quietly COMMAND ARGS...: a Bazel command whose messages are shown only if it fails.
quietly() {
  bazel "$@" 2>"$scratch/bazel.log" || {
    cat "$scratch/bazel.log" >&2
    return 1
  }
}

# tagged TAG_REGEX PATTERN...: the matching targets' labels, one a line.
tagged() {
  local set="set(${*:2})"
  quietly query "attr(tags, '\\b($1)\\b', tests($set) + $set)"
}

# Turns the labels on standard input into paths under bazel-bin.
label_paths() { sed 's,^//,,; s,:,/,'; }
