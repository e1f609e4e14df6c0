#!/usr/bin/env bash
# Builds a client of TensorFlow's C API from the package alone, and runs it on the library, on a
# symbolic link to it, and on a copy: drop_in.sh UNPACKED_PACKAGE
set -euo pipefail

package=$(readlink -f "$1")
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.."
tools=$(third_party/install_prefix.sh tests/package/packages.txt)/bin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
fail() { echo "FAILED: $*" >&2 && exit 1; }

exports() { nm -D --defined-only "$package/lib/compat/$1" | cut -d' ' -f3- | sort; }
diff <(exports libtensorflow.so.2) <(exports librunnel_c.so.2) || fail "a function is not forwarded"

read -ra flags < <(PKG_CONFIG_PATH=$package/lib/pkgconfig "$tools/pkg-config" --cflags --libs tensorflow)
gcc -DTENSORFLOWS_HEADERS -Wall -Werror tests/capi/c_api_test.c -pthread "${flags[@]}" \
  -Wl,--enable-new-dtags -o "$scratch/client"
"$scratch/client" >"$scratch/direct"

mkdir "$scratch"/{linked,copied}
ln -s "$package/lib/compat/libtensorflow.so.2" "$scratch/linked"
LD_LIBRARY_PATH=$scratch/linked "$scratch/client" | diff - "$scratch/direct" || fail "a link does not work"

cp "$package/lib/compat/libtensorflow.so.2" "$scratch/copied"
said=$(LD_LIBRARY_PATH=$scratch/copied "$scratch/client" 2>&1 || true)
[[ $said == *"link to it instead of copying it"* ]] || fail "a copy says: $said"
