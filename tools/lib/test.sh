# shellcheck shell=bash disable=SC2154 # tools/dev sets $root and $scratch

# Prints "N passed, N failed, N skipped" from Bazel's events. It counts cases, except that a target
# that was skipped or did not build counts as one.
count_cases() {
  local events=$scratch/events.json passed=0 failed skipped status xml all bad skips
  skipped=$(jq -s 'map(select(.id.targetCompleted and .aborted.reason == "SKIPPED")) | length' "$events")
  failed=$(jq -s 'map(select(.completed.failureDetail)) | length' "$events")
  while read -r status xml; do
    read -r all bad skips < <(xmllint --huge --recover --xpath 'concat(count(//testcase), " ",
      count(//testcase[failure or error]), " ", count(//testcase[skipped]))' "$xml" 2>/dev/null) || true
    passed=$((passed + all - bad - skips)) skipped=$((skipped + skips))
    # A sanitizer can fail a program after its last case has passed.
    [[ $status == PASSED ]] || ((bad)) || bad=1
    failed=$((failed + bad))
  done < <(jq -r '.testResult // empty | .status as $status | .testActionOutput[]? |
    select(.name == "test.xml") | "\($status) \(.uri | ltrimstr("file://"))"' "$events")
  echo "$passed passed, $failed failed, $skipped skipped"
}

# dev_test [FLAG|TARGET...]
dev_test() {
  local arg targets=(//...) status=0
  for arg; do
    [[ $arg != @(//|@)* ]] || targets=()
  done
  need_mpi
  need_debian gdb graphviz
  cd "$root" || return
  bazel test --build_event_json_file="$scratch/events.json" "${targets[@]}" "$@" || status=$?
  [[ ! -s $scratch/events.json ]] || count_cases
  return "$status"
}

# dev_coverage [TARGET...]: the simulators are test equipment, so they are left out of the count.
dev_coverage() {
  local profiles=$scratch/profiles objects status=0
  mkdir "$profiles"
  dev_test --config=cov --nocache_test_results --sandbox_writable_path="$profiles" \
    --sandbox_add_mount_pair="$profiles" --test_env=LLVM_PROFILE_FILE="$profiles/%4m.profraw" \
    "$@" || status=$?
  llvm-profdata-19 merge --failure-mode=all -o "$scratch/merged" "$profiles"
  mapfile -t objects < <(quietly query "let tests = kind(cc_test, tests(set(${*:-//...}))) in
    filter('^//', \$tests) - attr(tags, 'gpu|no-cov', \$tests)" | label_paths |
    sed 's,^,-object=bazel-bin/,')
  set -- -instr-profile="$scratch/merged" "${objects[@]}" \
    -ignore-filename-regex='^(\./)?(bazel-out|examples|external|mpi|tests|tools)/|^/|/simulator/|/twin\.c$'
  llvm-cov-19 show -format=html -output-dir=bazel-coverage "$@"
  llvm-cov-19 report -show-branch-summary=false -show-region-summary=false "$@"
  say "wrote $root/bazel-coverage/index.html"
  return "$status"
}
