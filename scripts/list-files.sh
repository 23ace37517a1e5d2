#!/bin/sh
# For Meson: list-files.sh [--folders] FOLDER PATTERN prints the matching files, or their folders.
set -eu
format='%p\n'
if [ "$1" = --folders ]; then
    format='%h\n'
    shift
fi
cd "$MESON_SOURCE_ROOT/${MESON_SUBDIR:-}"
[ -d "$1" ] || exit 0
find "$1" -name "$2" -printf "$format" | sed 's|^\./||' | LC_ALL=C sort -u
