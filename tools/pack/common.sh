# shellcheck shell=bash
# Shared by tools/dev and by the commands of a packed folder.

say() { echo "$0: $*" >&2; }

die() {
  say "$@"
  exit 1
}

has_gpu() { nvidia-smi -L &>/dev/null; }

# Sets $scratch to a folder that lasts as long as the script.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# Makes WEFT_WORKLOADS absolute, since benchmarks change folder. $1 holds the shipped data files.
export_workloads() {
  WEFT_WORKLOADS=$(realpath -m -- "${WEFT_WORKLOADS:-$1/examples/dmrg/workloads}")
  export WEFT_WORKLOADS
}

# Prepares to run the programs of the packed folder $1.
unpack() {
  make_scratch
  tar -xf "$1/lib.tar.xz" -C "$scratch"
  export LD_LIBRARY_PATH=$scratch:${CUDA_HOME:-/usr/local/cuda}/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export_workloads "$1/bin"
}

# Joins Google Benchmark reports, keeping the first one's context. A packed folder cannot count on
# jq, and the reporter's layout is fixed.
merge_reports() {
  awk '
    FNR == 1 { inside = 0 }
    NR == FNR && !seen { print }
    $0 == "  \"benchmarks\": [" { inside = seen = 1; next }
    $0 == "  ]" { inside = 0 }
    inside && /^    }/ { next }
    inside && $0 == "    {" && cases++ { print "    }," }
    inside { print }
    END { print (cases ? "    }\n" : "") "  ]\n}" }
  ' "$@"
}

# run_benchmarks REGEX [FLAG...]: runs the matching cases of every program in $benchmarks as if they
# were one. Each entry is FOLDER/./PROGRAM, where FOLDER holds the program's data files.
# shellcheck disable=SC2154 # the caller sets $benchmarks
run_benchmarks() {
  [[ ${1:--} != -* ]] || die "usage: bench REGEX [--benchmark_FLAG...]"
  local regex=$1 flag flags=() out='' format=console program reports=() matched=0
  for flag in "${@:2}"; do
    case $flag in
      --benchmark_out=*) out=${flag#*=} ;;
      --benchmark_format=*) format=${flag#*=} ;;
      --benchmark_out_format=json) ;;
      --benchmark_out_format=*) die "--benchmark_out is always JSON" ;;
      *) flags+=("$flag") ;;
    esac
  done
  [[ -z $out ]] || : >>"$out"
  for program in "${benchmarks[@]}"; do
    local command=(env -C "${program%/./*}" "$program" "--benchmark_filter=$regex")
    local report=$scratch/$((matched)).json
    "${command[@]}" --benchmark_list_tests >"$scratch/cases" 2>"$scratch/errors" ||
      die "$program did not start: $(<"$scratch/errors")"
    [[ -s $scratch/cases ]] || continue
    ((++matched))
    command+=("${flags[@]}" "--benchmark_out=$report")
    if [[ $format == json ]]; then
      "${command[@]}" >&2
    else
      "${command[@]}" "--benchmark_format=$format"
    fi
    [[ ! -s $report ]] || reports+=("$report")
  done
  ((matched)) || die "no benchmark matches '$regex'"
  ((${#reports[@]})) || return 0
  [[ -z $out ]] || merge_reports "${reports[@]}" >"$out"
  [[ $format != json ]] || merge_reports "${reports[@]}"
}
