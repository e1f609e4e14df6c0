#!/usr/bin/env bash
# Lets binaries run with a C++ library as old as BASELINE: backport.sh BASELINE LIBRARY BINARY...
#
# C++20 code needs a few dozen functions that came later, and so do the prebuilt libraries. This
# links those from the compiler's libstdc++.a into LIBRARY, and has the binaries ask that for their
# symbol versions. The host's libstdc++ stays first in line, so a newer one supplies everything, and
# there is one C++ runtime in the process either way. assemble.sh describes the environment.
set -euo pipefail

baseline=$1
library=$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
archive=$("$CC" -print-file-name=libstdc++.a)

# Each line is "symbol version".
symbols() { "$NM" -D --just-symbols "$@" | sed -nE 's/@+(GLIBCXX|CXXABI)/ \1/p' | sort -u; }
symbols --defined-only "$baseline" >"$scratch/old"

: >"$scratch/needed"
for binary in "${@:3}"; do
  symbols "$binary" >"$scratch/own"
  [[ -n $(comm -23 "$scratch/own" "$scratch/old") ]] || continue
  cat "$scratch/own" >>"$scratch/needed"
  "$PATCHELF" --replace-needed libstdc++.so.6 "${library##*/}" --add-needed libstdc++.so.6 "$binary"
done
sort -u "$scratch/needed" | comm -23 - "$scratch/old" >"$scratch/missing"

# The loader wants every version from LIBRARY, even those whose symbols it finds in libstdc++.
hidden='local: *;'
for version in $(cut -d' ' -f2 "$scratch/needed" | sort -uV); do
  echo "$version {"
  awk -v version="$version" '$2 == version { print (count++ ? "" : "global: ") $1 ";" }' "$scratch/missing"
  echo "$hidden };"
  hidden=
done >"$scratch/versions"

# The members are named, since the linker would settle for an older version of a symbol.
mkdir "$scratch/members"
"$NM" --defined-only --print-file-name "$archive" 2>/dev/null |
  awk 'NR == FNR { wanted[$1]; next } ($NF in wanted) && !found[$NF]++ { n = split($1, parts, ":"); print parts[n - 1] }' \
    "$scratch/missing" - | sort -u | xargs "$AR" x --output "$scratch/members" "$archive"
"$CC" -shared -s -o "$library" "$scratch"/members/* "$baseline" "$archive" -lm -lpthread \
  -Wl,-soname,"${library##*/}",--version-script="$scratch/versions",--no-undefined-version \
  -Wl,--gc-sections,-z,defs,-z,relro,-z,now
"$PATCHELF" --remove-rpath "$library"
