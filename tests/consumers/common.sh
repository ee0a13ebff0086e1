# shellcheck shell=bash
# Shared by the checks that use Weft from outside its checkout.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck disable=SC2034 # for the scripts that source this one
dev=$root/tools/dev
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
passed=0 failed=0

# check DESCRIPTION COMMAND...: shows COMMAND's output only if it fails.
check() {
  local status
  # Not `if (...)`: errexit is ignored anywhere inside a condition.
  set +e
  (
    set -e
    "${@:2}"
  ) &>"$work/log"
  status=$?
  set -e
  if ((status == 0)); then
    echo "ok      $1"
    ((++passed))
  else
    cat "$work/log"
    echo "FAILED  $1"
    ((++failed))
  fi
}

# has REGEX TEXT, lacks REGEX TEXT
has() { grep -E -- "$1" <<<"$2" || { echo "no '$1' in: $2" && false; }; }
lacks() { [[ -n $2 ]] && ! grep -E -- "$1" <<<"$2"; }

finish() {
  echo "$passed passed, $failed failed, 0 skipped"
  ((failed == 0))
}
