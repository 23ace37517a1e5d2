#!/bin/sh
# mix.sh SIZE: an interpreter, a compiler, a JIT and two compressors, two at a time.
set -eu
here=$(dirname "$0")
python3.11d "$here/work.py" "$1" &
g++ -O2 -g -c "$here/big.cc" -o big.o
wait
node --perf-basic-prof "$here/work.js" $(($1 / 6 + 1)) &
xz -T2 -3 --block-size=2MiB -c blob >/dev/null
zstd -T2 -15 -c blob >/dev/null
wait
