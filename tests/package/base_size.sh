#!/usr/bin/env bash
# Checks the size of bazel-bin/examples/embed_on_base, with its libraries but for the system's own.
set -euo pipefail

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.."
program=bazel-bin/examples/embed_on_base
[[ $("$program") == $'Run: 7\nPrepare: 7' ]]
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
ldd "$program" | awk '$3 ~ /\/prefix-/ && $1 !~ /^lib(stdc|gcc)/ { print $3 }' | xargs install -s -t "$scratch" "$program"
bytes=$(cat "$scratch"/* | wc -c)
echo "A program on //:base has $bytes bytes with its libraries"
((bytes <= 10000000))
