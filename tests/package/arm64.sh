#!/usr/bin/env bash
# Builds the kernel tests and the package for Arm64, and runs them under qemu: as a Cortex-A53, which
# has NEON alone, and with every extension. The package runs on the oldest Linux that it supports.
#
#   arm64.sh [CONFORMANCE_FOLDER...]
set -euo pipefail

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.."
qemu=$(third_party/install_prefix.sh tools/qemu_packages.txt)/bin/qemu-execve-aarch64
sysroot=$(third_party/install_prefix.sh third_party/toolchain/gcc_aarch64_packages.txt)/aarch64-conda-linux-gnu/sysroot
python=$(third_party/install_prefix.sh tools/lint_packages.txt)/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

./bazelw build --config=arm64 //:dist
tar -xzf bazel-bin/runnel.tar.gz -C "$scratch"
for file in "$scratch"/lib/{*.so.2,compat/*.so.2}; do tools/oldest_linux --link "$file"; done
tools/oldest_linux --script "$scratch/bin/runnel" >"$scratch/runnel"
chmod +x "$scratch/runnel"

digits=$scratch/share/runnel/digits
for cpu in cortex-a53 max; do
  export QEMU_CPU=$cpu
  ./bazelw test --config=arm64 --run_under="$qemu -L $sysroot -cpu $cpu" --test_timeout=7200 \
    --build_tests_only --test_lang_filters=cc //tests/core/... //tests/kernels/...
  "$scratch/runnel" run "$digits/model" --feed "$digits/pixels.npy" --expect "$digits/scores.npy"
  for folder in "$@"; do
    echo -n "$cpu, $(basename "$folder"): "
    PYTHONPATH=$(dirname "$folder") "$python" -B -c \
      'import check; check.TIMEOUT_S = 7200; raise SystemExit(check.main())' "$scratch/runnel" "$folder"
  done
done
echo "PASSED: Arm64"
