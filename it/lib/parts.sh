# shellcheck shell=bash
# Divides the long tests into the parts of "it/verify --full".
#
# Nothing can be left out or run twice. Each script in it/checks/full is a part of its own. A test
# that is tagged "full" has one place, which its other tags decide. There it belongs to the part
# that names its class, or else to the one part of that place that names no class.

# NAME PLACE [CLASS...]. When a part outgrows 40 minutes, move some of its classes to a new row.
# A row is ignored while none of its classes exists.
TEST_PARTS=(
  'simulation     host      SimulationTest'
  'sizes          host      HugeBlockTest ManyPartitionsTest ShapesTest StreamingTest'
  'parity         host      ParityTest'
  'host           host'
  'guest-jobs     guest     ContainerTest FallbackTest MixedTransportsTest SparkVersionTest'
  'service        guest     DaemonOnVerbsTest ServiceTenantsTest'
  'workloads      guest     WorkloadsOnVerbsTest'
  'soak           guest     SoakTest'
  'guest          guest'
  'paging         paging'
  'cluster-faults two-hosts ClusterFaultTest'
  'two-hosts      two-hosts'
)

# The parts in the order of a whole run, and for each one its description and its command.
parts=()
declare -A part_description=() part_command=()

# add_part NAME DESCRIPTION COMMAND: no word of COMMAND may hold a space.
add_part() {
  [[ ! -v part_description[$1] ]] || die "two parts are named $1; rename one"
  parts+=("$1")
  part_description[$1]=$2
  # shellcheck disable=SC2034 # For it/verify.
  part_command[$1]=$3
}

# existing_classes CLASS...: prints those that have a source file.
existing_classes() {
  local class
  for class; do
    [[ -z $(find "$PROJECT_DIR"/*/src/test -name "$class.java" -print -quit) ]] || echo "$class"
  done
}

# add_test_parts PLACE WHERE JUNIT_COMMAND
add_test_parts() {
  local row words classes named=() rest=() twice
  for row in "${TEST_PARTS[@]}"; do
    read -ra words <<<"$row"
    [[ ${words[1]} =~ ^(host|guest|paging|two-hosts)$ ]] || die "part ${words[0]} has an unknown place"
    [[ ${words[1]} == "$1" ]] || continue
    ((${#words[@]} > 2)) || rest+=("${words[0]}")
    mapfile -t classes < <(existing_classes "${words[@]:2}")
    ((${#classes[@]})) || continue
    named+=("${classes[@]}")
    add_part "${words[0]}" "$2: ${classes[*]}" "$3 ${classes[*]/#/--only=}"
  done
  twice=$(printf '%s\n' "${named[@]}" | sort | uniq -d)
  [[ -z $twice ]] || die "two parts name $twice; keep one"
  ((${#rest[@]} == 1)) || die "exactly one part of the place $1 must name no class"
  add_part "${rest[0]}" "$2: every other test tagged full" "$3 ${named[*]/#/--except=}"
}

# add_long_parts SECONDS: the argument is the deadline of each run of JUnit.
add_long_parts() {
  local junit="it/junit --full --tag=full --no-skips --timeout=$1" check
  # CometOnTcp inherits a test with that tag, but needs the jar that its own script brings.
  add_test_parts host 'On this host' "$junit --except=CometOnTcp"
  add_test_parts guest 'In a guest' "$junit --guest"
  add_test_parts paging 'In a guest that pages on demand' "$junit --paging"
  add_test_parts two-hosts 'Across two guests' "$junit --two-hosts"
  for check in "$PROJECT_DIR"/it/checks/full/*; do
    check=${check#"$PROJECT_DIR"/}
    [[ $check != *[[:space:]]* ]] || die "rename '$check', so that it holds no space"
    add_part "${check##*/}" "$check" "$check"
  done
}
