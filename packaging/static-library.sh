#!/bin/bash
# static-library.sh SHARED INTERNAL OUTPUT COMPILER...
# Makes an archive of one object: what the shared library's exports need from the internal archive,
# with every other name made local, so that none can clash with a program's own.
set -euo pipefail
shared=$1 internal=$2 output=$3
shift 3

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
nm --dynamic --defined-only --without-symbol-versions --format=just-symbols "$shared" |
    grep '^pmuscope_' >"$work/exports"
sed 's/^/--undefined=/' "$work/exports" >"$work/roots"
"$@" -r -nostdlib "-Wl,@$work/roots" "$internal" -o "$work/pmuscope.o"
objcopy --keep-global-symbols="$work/exports" "$work/pmuscope.o"
rm -f "$output"
ar rcsD "$output" "$work/pmuscope.o"
