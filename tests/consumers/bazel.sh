#!/usr/bin/env bash
# Uses the last commit as a Bazel dependency, from workspaces that have no .bazelrc.
# shellcheck source=tests/consumers/common.sh
source "$(dirname "$0")/common.sh"

read -r sha256 archive < <("$dev" release "$work/dist")
prefix=$(basename "$archive" .tar.gz)
commit=$(git -C "$root" rev-parse HEAD)
toolkit=$("$dev" toolkit)
no_cuda=--repo_env=CUDA_HOME=/nonexistent

from_archive="urls = ['file://$archive'], strip_prefix = '$prefix'"
from_git="remote = 'file://$root', commit = '$commit'"
integrity=sha256-$(basenc -d --base16 <<<"${sha256^^}" | base64)
rules=@bazel_tools//tools/build_defs/repo

# All that a user writes to add Weft.
declare -A lines=(
  [bzlmod-archive]="archive_override(module_name = 'weft', $from_archive, integrity = '$integrity')"
  [bzlmod-git]="git_override(module_name = 'weft', $from_git)"
  [workspace-archive]="load('$rules:http.bzl', 'http_archive')
http_archive(name = 'weft', $from_archive, sha256 = '$sha256')"
  [workspace-git]="load('$rules:git.bzl', 'git_repository')
git_repository(name = 'weft', $from_git)"
)

# enter MODE SOURCE: a new workspace that takes Weft through MODE from SOURCE.
enter() {
  cp -r "$root/tests/consumers/workspace" "$work/$1-$2"
  cd "$work/$1-$2" || return
  ln -s "$toolkit"/targets/* toolkit
  printf '#!/bin/sh\nexec %s "$@"\n' "$toolkit/bin/nvcc" | install /dev/stdin nvcc.sh
  flags=("--distdir=$work/dist" --@weft//:cuda_archs=compute_80)
  if [[ $1 == bzlmod ]]; then
    printf '%s\n' "bazel_dep(name = 'rules_cc', version = '0.0.11')" "bazel_dep(name = 'weft')" \
      "${lines[$1-$2]}" >MODULE.bazel
  else
    flags+=(--config=workspace)
    printf '%s\n' "${lines[$1-$2]}" "load('@weft//tools:repositories.bzl', 'weft_repositories')" \
      "weft_repositories()" >WORKSPACE
  fi
}

bazel() { "$dev" bazel "$1" "${flags[@]}" "${@:2}"; }

runs_on_the_simulator() {
  bazel test --@weft//:simulator --test_output=errors :host :device :flow_kernels
  bazel run --@weft//:simulator @weft//examples/dmrg -- \
    "$root/examples/dmrg/workloads/heisenberg_chain_128.txt"
}

links_only_what_it_needs() {
  bazel build :host :host_on_jemalloc :device
  lacks 'libcu|blas|jemalloc|gtest|benchmark|mpi' "$(readelf -d bazel-bin/host | grep NEEDED)"
  lacks 'openblas|cusolver|jemalloc|gtest|benchmark|mpi' "$(readelf -d bazel-bin/device | grep NEEDED)"
  has libjemalloc "$(readelf -d bazel-bin/host_on_jemalloc)"
}

works_without_cuda() {
  bazel test "$no_cuda" :host
  has 'no CUDA toolkit in /nonexistent. Set CUDA_HOME' "$(bazel build "$no_cuda" @weft//cuda 2>&1)"
}

takes_its_own_dependencies() {
  bazel build "$no_cuda" --@weft//:{ck=//:ck,nvcc=//:nvcc.sh,cuda_headers=//:cuda_headers} \
    --@weft//:{cudart=//:cudart,cublas=//:cublas} :device
  lacks 'libck|libcudart' "$(readelf -d bazel-bin/device | grep NEEDED)"
}

chooses_architectures() {
  bazel build --@weft//:cuda_archs=sm_89 :kernels_image
  has 'arch sm_89' "$(strings bazel-bin/kernels_image.fatbin)"
  lacks 'arch sm_(80|90)' "$(strings bazel-bin/kernels_image.fatbin)"
}

for mode in bzlmod workspace; do
  for source in archive git; do
    enter "$mode" "$source"
    check "$mode, $source: tests and the main job run on the simulator" runs_on_the_simulator
    if [[ $source == archive ]]; then
      check "$mode: no test, benchmark or allocator library leaks" links_only_what_it_needs
      check "$mode: the runtime needs no CUDA, and the rest says so" works_without_cuda
    fi
    if [[ $mode-$source == bzlmod-archive ]]; then
      check "the GPU architectures can be chosen" chooses_architectures
      check "CUDA and ck can be the monorepo's own" takes_its_own_dependencies
    fi
    "$dev" bazel clean --expunge &>/dev/null
  done
done
finish
