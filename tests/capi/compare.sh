#!/usr/bin/env bash
# Compiles c_api_test.c once, against TensorFlow's own headers and library, and runs it on that
# library and on Runnel's. Then loads both into one process, in each order.
#
#   tests/capi/compare.sh UNPACKED_PACKAGE
set -euo pipefail

package=$(readlink -f "$1")
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.."
theirs=$(third_party/install_prefix.sh tests/capi/tensorflow_packages.txt)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export TF_CPP_MIN_LOG_LEVEL=3

gcc -DTENSORFLOWS_HEADERS -I"$theirs/include" tests/capi/c_api_test.c -o "$scratch/test" -pthread \
  -L"$theirs/lib" -ltensorflow -Wl,--allow-shlib-undefined
LD_LIBRARY_PATH=$theirs/lib "$scratch/test" >"$scratch/theirs"
LD_LIBRARY_PATH=$package/lib/compat "$scratch/test" >"$scratch/ours"
diff "$scratch/theirs" "$scratch/ours"
echo "Both libraries print the same $(wc -l <"$scratch/ours") lines."

sed 's/^} catch/return 0; &/' examples/embed.cc >"$scratch/embed.cc"
g++ -std=c++20 -shared -fPIC -Dmain=Embed "$scratch/embed.cc" -o "$scratch/embed.so" \
  -I"$package/include" -L"$package/lib" -Wl,-rpath,"$package/lib" -lrunnel
gcc -DTENSORFLOWS_HEADERS -shared -fPIC -Dmain=Check -I"$theirs/include" tests/capi/c_api_test.c \
  -o "$scratch/check.so" -L"$theirs/lib" -Wl,-rpath,"$theirs/lib" -ltensorflow
# That TensorFlow needs a newer C++ runtime than the system may have, whichever is loaded first.
for order in "embed check" "check embed"; do
  LD_PRELOAD=$theirs/lib/libstdc++.so.6 "$theirs/bin/python" - "$scratch" $order <<'EOF' | tail -n 1
import ctypes, sys
loaded = {name: ctypes.CDLL(f"{sys.argv[1]}/{name}.so", ctypes.RTLD_GLOBAL) for name in sys.argv[2:]}
for _ in range(2):
    assert loaded["check"].Check() == 0
    assert loaded["embed"]._Z5EmbediPPc(1, None) == 0
EOF
done
