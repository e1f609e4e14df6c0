#!/usr/bin/env bash
# Gives binaries the libraries that they need, in lib/runnel under the current folder:
#
#   bundle.sh BINARY...
#
# The host may load other versions of the same libraries, so ours get file names and symbols of their
# own. assemble.sh describes the environment.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
renames=()

# Copies the library of this name, if it is one of the prefixes', and those that it needs in turn.
bring() {
  local name=$1 copy=lib/runnel/librunnel_${1#lib} folder
  [[ ! -e $copy && ! $name =~ ^lib(stdc\+\+|gcc_s|gtest|gmock|runnel)\. ]] || return 0
  for folder in "$DEPENDENCIES/lib" "$CODECS/lib"; do
    [[ -e $folder/$name ]] || continue
    install -D "$folder/$name" "$copy"
    renames+=(--replace-needed "$name" "${copy##*/}")
    bring_for "$copy"
    return
  done
}
bring_for() { for name in $("$PATCHELF" --print-needed "$1"); do bring "$name"; done; }

for binary in "$@"; do
  bring_for "$binary"
  # This one is opened by name, when it is first needed.
  ! grep -qF librunnel_dnnl.so.3 "$binary" || bring libdnnl.so.3
done
"$STRIP" --strip-unneeded "$@" lib/runnel/*

# Every C symbol, and each library's own C++ ones. Abseil's hold its version already.
for library in lib/runnel/*; do
  [[ $library == *_absl_* ]] || "$NM" -D --defined-only --without-symbol-versions "$library"
done | awk '$2 != "A" && ($3 !~ /^_/ || $3 ~ /dnnl|3re2|6snappy|6google8protobuf/) { print $3, "runnel_" $3 }' |
  sort -u >"$scratch/symbols"

# Each call of patchelf leaves an old table of strings behind, so there are as few as can be.
for file in "$@" lib/runnel/*; do
  "$NM" -D --just-symbols --without-symbol-versions "$file" | sort >"$scratch/used"
  join "$scratch/used" "$scratch/symbols" >"$scratch/renamed"
  lib=\$ORIGIN/$(realpath --relative-to="$(dirname "$file")" lib)
  edits=("${renames[@]}" --set-rpath "$lib:$lib/runnel:$lib/googletest")
  [[ ! -s $scratch/renamed ]] || edits+=(--rename-dynamic-symbols "$scratch/renamed")
  "$PATCHELF" "${edits[@]}" "$file"
  [[ $file != lib/runnel/* ]] || "$PATCHELF" --set-soname "${file##*/}" "$file"
done
