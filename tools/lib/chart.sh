# shellcheck shell=bash disable=SC2154 # tools/dev sets $root

# dev_chart [--cases=REGEX] [--ignore=REGEX] FILE...
dev_chart() {
  local arg cases='' ignore='^$' files=()
  for arg; do
    case $arg in
      --cases=*) cases=${arg#*=} ;;
      --ignore=*) ignore=${arg#*=} ;;
      -*) die "unknown flag $arg" ;;
      *)
        jq -e '.benchmarks | arrays' "$arg" >/dev/null || die "$arg is not a benchmark report in JSON"
        files+=("$arg")
        ;;
    esac
  done
  ((${#files[@]})) || die "usage: tools/dev chart [--cases=REGEX] [--ignore=REGEX] FILE..."
  jq -rs --arg cases "$cases" --arg ignore "$ignore" -f "$root/tools/chart.jq" "${files[@]}"
}
