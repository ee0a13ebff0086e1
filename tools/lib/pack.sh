# shellcheck shell=bash disable=SC2154 # tools/dev sets $root, $cache and $scratch

# copy_libraries PROGRAM...: what they load, less the C and C++ runtimes and the CUDA toolkit, which
# the other machine has. conda-forge's oneTBB needs its own, newer C++ runtime, so that one travels.
copy_libraries() {
  local name path
  mkdir "$scratch/lib"
  ldd "$@" | awk '$2 == "=>" { print $1, $3 }' | sort -u | while read -r name path; do
    case $path in
      "$cache"/peers/*) ;;
      "$(realpath "$CUDA_HOME")"/* | "$CUDA_HOME"/*) continue ;;
      */lib@(c|m|dl|rt|pthread|stdc++|gcc_s).so.*) continue ;;
      *) [[ ! -e $scratch/lib/$name ]] || continue ;;
    esac
    strip -o "$scratch/lib/$name" "$path"
  done
}

# dev_pack DIR [PATTERN...]
dev_pack() {
  [[ ${1:--} != -* ]] || die "usage: tools/dev pack DIR [TARGET...]"
  local dir patterns=("${@:2}") tests benchmarks job path programs
  dir=$(realpath -m -- "$1")
  if [[ -f $dir/tests.txt && -f $dir/lib.tar.xz ]]; then
    rm -rf "${dir:?}/bin"
  elif [[ -e $dir && -n $(ls -A "$dir") ]]; then
    die "$dir is neither empty nor a packed folder"
  fi
  need_debian xz-utils
  cd "$root" || return
  ((${#patterns[@]})) || patterns=(//...)
  tests=$(tagged 'host|gpu' "${patterns[@]}")
  benchmarks=$(tagged benchmark "${patterns[@]}")
  job=$(quietly query "filter('^$main_job\$', set(${patterns[*]}))")
  mapfile -t programs < <(printf '%s\n' "$tests" "$benchmarks" "$job" | grep .)
  ((${#programs[@]})) || die "no test, benchmark or main job in ${patterns[*]}"

  mkdir -p "$dir/bin"
  cp tools/pack/* "$dir"
  label_paths <<<"$tests" | sed '/^$/d' >"$dir/tests.txt"
  label_paths <<<"$benchmarks" | sed '/^$/d' >"$dir/benchmarks.txt"
  bazel build --config=opt --//tools/testing:gpu "${programs[@]}"
  printf '%s\n' "${programs[@]}" | label_paths | while read -r path; do
    cp -rLf "bazel-bin/$path.runfiles/_main/." "$dir/bin"
  done
  if [[ -n $job ]]; then
    bazel build --config=opt --config=simulator "$job"
    path=$(label_paths <<<"$job")
    cp "bazel-bin/$path" "$dir/bin/$path.simulated"
  fi

  chmod -R u+w "$dir/bin"
  mapfile -t programs < <(find "$dir/bin" -type f -executable -exec grep -lP '\A\x7fELF' {} +)
  strip "${programs[@]}"
  copy_libraries "${programs[@]}"
  tar -c -C "$scratch/lib" . | xz -3 -T0 >"$dir/lib.tar.xz"
  say "wrote $dir ($(du -sm "$dir" | cut -f1) MiB)"
}
