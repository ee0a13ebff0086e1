# shellcheck shell=bash disable=SC2154 # tools/dev sets $cache
# Installs what is missing: Debian's packages system-wide, conda-forge's under $cache.

# locked COMMAND...: keeps two checkouts from installing at once.
locked() {
  mkdir -p "$cache"
  (
    flock 9
    "$@" 9>&-
  ) 9>"$cache/lock"
}

apt_install() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  say "installing from Debian: $*"
  "${as_root[@]}" apt-get -qq update >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install -y --no-install-recommends "$@" >/dev/null
}

# need_debian PACKAGE...
need_debian() {
  local installed package missing=()
  installed=$(dpkg-query -Wf '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package; do
    [[ $'\n'$installed == *$'\n'"$package installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]} == 0)) || locked apt_install "${missing[@]}"
}

conda_install() {
  local prefix=$1 installer
  shift
  installer=$(type -P micromamba || type -P mamba || type -P conda) ||
    die "micromamba, mamba or conda must be on PATH to install $* from conda-forge"
  say "installing from conda-forge into $prefix: $*"
  rm -rf "$prefix"
  "$installer" create -qy -p "$prefix" --override-channels -c conda-forge "$@" >&2
  echo "$*" >"$prefix/.installed"
}

# need_conda NAME PACKAGE...: fills the prefix $cache/NAME.
need_conda() {
  local prefix=$cache/$1
  shift
  [[ -f $prefix/.installed && $(<"$prefix/.installed") == "$*" ]] ||
    locked conda_install "$prefix" "$@"
}

# Exports CUDA_HOME: the machine's toolkit, or conda-forge's if there is none or WEFT_CUDA names a
# version.
need_cuda() {
  if [[ -z ${WEFT_CUDA:-} ]]; then
    if [[ -z ${CUDA_HOME:-} ]]; then
      CUDA_HOME=$(realpath -m "$(type -P nvcc || echo /usr/local/cuda/bin/nvcc)")
      CUDA_HOME=${CUDA_HOME%/bin/nvcc}
    fi
    export CUDA_HOME
    [[ -x $CUDA_HOME/bin/nvcc && -d $CUDA_HOME/targets ]] && return
  fi
  local version=${WEFT_CUDA:-13.0}
  need_conda "cuda-$version" "cuda-version=$version" cuda-nvcc-tools cuda-nvcc-impl \
    cuda-cudart-dev cuda-nvtx-dev libcublas-dev libcusolver-dev libcusparse-dev
  export CUDA_HOME=$cache/cuda-$version
}

need_build_tools() {
  need_debian g++ jq bazel-rules-cc bazel-skylib libbenchmark-dev libck-dev libgmock-dev \
    libgtest-dev libjemalloc-dev libopenblas-dev libxml2-utils
  need_conda bazel bazel=7.7.1 buildifier
  need_conda peers tbb-devel=2023.1 taskflow=4.0
  need_cuda
}

need_clang() {
  need_debian clang-19 libclang-rt-19-dev libomp-19-dev llvm-19
}

need_mpi() {
  need_debian libopenmpi-dev openmpi-bin
}
