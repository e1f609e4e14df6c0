#!/usr/bin/env bash
# Prints docs/ops.md from the op tables of the runnel binary given.
set -euo pipefail

ops=$("$1" ops)
cat <<EOF
# Ops

Runnel runs these $(wc -l <<<"$ops") ops. Any other op in a model is harmless unless a Run needs it, and
\`runnel inspect MODEL\` lists those. To refresh this page:

    tools/list_ops.sh bazel-bin/runnel >docs/ops.md

| | Ops |
|---|---|
EOF
for letter in $(cut -c1 <<<"$ops" | uniq); do
  echo "| $letter | $(grep "^$letter" <<<"$ops" | paste -sd, | sed 's/,/, /g') |"
done
