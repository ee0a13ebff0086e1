# shellcheck shell=bash disable=SC2154 # tools/dev sets $root and $cache

# on_files REGEX COMMAND...: runs COMMAND on those of $files whose name matches.
on_files() {
  printf '%s\n' "${files[@]}" | { grep -E "$1" || true; } | xargs -rd '\n' "${@:2}"
}

# dev_lint [--fix] [PATH...]: runs every linter, and fails at the end if any did.
dev_lint() {
  local format=(--dry-run -Werror) buildifier=(-mode=diff -diff_command='diff -u' -lint=warn)
  if [[ ${1:-} == --fix ]]; then
    format=(-i) buildifier=(-lint=fix)
    shift
  fi
  need_debian clang-format-19 clang-tidy-19 git libomp-19-dev shellcheck
  need_mpi
  local paths=(.) path files=() patterns=() status=0
  (($# == 0)) || mapfile -t paths < <(realpath --relative-to="$root" -- "$@")
  cd "$root" || return
  while read -r path; do
    [[ ! -f $path ]] || files+=("$path")
  done < <(git ls-files --cached --others --exclude-standard -- "${paths[@]}")
  ((${#files[@]})) || die "no files in ${paths[*]}"

  on_files '\.(c|h|cc|hpp|cu|cuh)$' clang-format-19 "${format[@]}" || status=1
  on_files '(BUILD|WORKSPACE|\.bazel|\.bzl)$' "$cache/bazel/bin/buildifier" "${buildifier[@]}" ||
    status=1
  on_files '\.sh$|^tools/dev$|^tools/pack/|^\.ci/run$' shellcheck -x || status=1

  for path in "${paths[@]}"; do
    [[ $path != *.@(c|cc|h) ]] || path=$(dirname "$path")
    [[ -d $path ]] || continue
    find "$path" -name BUILD.bazel | grep -vFf .bazelignore >/dev/null || continue
    path+=/...
    patterns+=("//${path#./}")
  done
  ((${#patterns[@]} == 0)) || bazel build --config=tidy "${patterns[@]}" || status=1
  return "$status"
}
