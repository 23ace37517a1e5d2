# shellcheck shell=bash
# libFuzzer on tests/fuzz/NAME_fuzz.c. Each keeps its corpus in build-fuzz/corpus/NAME, and starts
# from what tests/fuzz/seeds.py makes and the dictionary tests/fuzz/NAME.dict, if there is one.

run_fuzzer() {
    local name=$1 seconds=$2 options=()
    [[ -f tests/fuzz/$name.dict ]] && options+=("-dict=tests/fuzz/$name.dict")
    mkdir -p "build-fuzz/corpus/$name"
    if PMUSCOPE_STORE=$PWD/build-fuzz/store "build-fuzz/tests/${name}_fuzz" "${options[@]}" \
        -max_total_time="$seconds" -timeout=30 -rss_limit_mb=2048 -print_final_stats=1 \
        -artifact_prefix="build-fuzz/$name-" "build-fuzz/corpus/$name" \
        >"build-fuzz/$name.log" 2>&1; then
        echo "$name: nothing found in $(sed -n 's/^stat::number_of_executed_units: *//p' \
            "build-fuzz/$name.log") runs"
    else
        tail -n 40 "build-fuzz/$name.log" >&2
        echo "$name: FAILED; see build-fuzz/$name.log" >&2
        return 1
    fi
}

# fuzz [--seconds N] [NAME...]
fuzz() {
    local seconds=60 names targets
    if [[ ${1:-} == --seconds ]]; then
        seconds=${2:?--seconds needs a number}
        shift 2
    fi
    names=("$@")
    ((${#names[@]})) ||
        mapfile -t names < <(find tests/fuzz -name '*_fuzz.c' -printf '%f\n' | sed 's/_fuzz\.c$//' | sort)
    targets=("${names[@]/#/tests/}")
    CC="$(command -v ccache || true) clang" build_variant build-fuzz "${targets[@]/%/_fuzz}"
    PYTHONPATH=tests "${python:?}" tests/fuzz/seeds.py build-fuzz/corpus
    export -f run_fuzzer
    # shellcheck disable=SC2016 # the inner shell expands them
    printf '%s\n' "${names[@]}" | xargs -P "$(nproc)" -I{} bash -c 'run_fuzzer "$0" "$1"' {} "$seconds"
}
