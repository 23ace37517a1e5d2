#!/bin/bash
# check.sh [--update | BASELINE]
# Fails if build/libpmuscope.so would break a program built against the baseline. Additions pass.
set -euo pipefail
cd "$(dirname "$0")/../.."

current=$(mktemp)
trap 'rm -f "$current"' EXIT
abidw --headers-dir include --drop-private-types --exported-interfaces-only --drop-undefined-syms \
    --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --no-architecture \
    --type-id-style hash build/libpmuscope.so >"$current"

if [[ ${1:-} == --update ]]; then
    cat "$current" >packaging/abi/baseline.xml
elif ! abidiff --no-added-syms --no-default-suppression "${1:-packaging/abi/baseline.xml}" \
    "$current"; then
    echo "The library's ABI has changed. Keep the old one, or raise the major version and run" \
        "./dev abi --update" >&2
    exit 1
fi
