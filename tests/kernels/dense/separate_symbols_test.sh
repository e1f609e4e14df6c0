#!/usr/bin/env bash
# Each copy of the leaf loops may define only symbols with its instruction set in their names. The
# linker would merge any other with its namesakes, and might keep the copy that needs AVX-512.
set -euo pipefail

for isa in "$@"; do
  symbols=$(nm --defined-only --extern-only --demangle "kernels/simd/lib$isa.a" | grep -E '^[0-9a-f]+ ')
  grep -q "$isa::kTable" <<<"$symbols"
  if grep -v -e "$isa" -e DW.ref.__gxx_personality <<<"$symbols"; then
    echo "The $isa copy defines the symbols above, which other code may define too."
    exit 1
  fi
done
