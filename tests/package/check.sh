#!/usr/bin/env bash
# Unpacks bazel-bin/runnel.tar.gz elsewhere and uses it as a user would: check.sh [MOST_MEGABYTES]
#
# The argument bounds librunnel.so together with the libraries that it brings.
set -euo pipefail

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.."
tools=$(third_party/install_prefix.sh tests/package/packages.txt)/bin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
package=$scratch/package
mkdir "$package" && tar -xzf bazel-bin/runnel.tar.gz -C "$package"
cp -r examples "$scratch"
cd "$scratch"
fail() { echo "FAILED: $*" >&2 && exit 1; }

for file in "$package"/{bin/runnel,lib/*.so.2,lib/compat/*.so.2}; do
  strays=$(ldd "$file" 2>&1 | grep -Ev "^\s*(linux-vdso|/lib)|=> ($package/|/lib|/usr/lib)" || true)
  [[ -z $strays ]] || fail "$file needs $strays"
done
exports() { nm -D --defined-only --demangle "$package/lib/$1" | cut -d' ' -f3-; }
strays=$(exports librunnel.so | grep -Ev '^([a-z ]+ for )?runnel::[A-Z]' || true)
[[ -z $strays ]] || fail "librunnel.so exports $strays"
diff <(exports compat/libtensorflow.so | grep -o '^TFE\?_\w*' | sort) \
  <(grep -v '^\s*//' "$package/include/runnel/c_api.h" | grep -oP '\bTFE?_\w+(?=\()' | sort -u) ||
  fail "the C API's header and its library differ"
[[ $(exports compat/libtensorflow.so | grep -cEv '^(TFE?_|VERS_1.0)') == 0 ]] || fail "libtensorflow.so exports more"
"$OLDPWD/tests/package/drop_in.sh" "$package"

bytes() { cat "$@" | wc -c; }
alone=$(bytes "$package/lib/librunnel.so.2")
together=$(bytes "$package/lib/librunnel.so.2" "$package"/lib/runnel/*)
echo "librunnel.so has $alone bytes, and $together with its libraries"
((alone <= 8000000 && together <= ${1:-1000} * 1000000)) || fail "that is too large"

digits=$package/share/runnel/digits
"$package/bin/runnel" run "$digits/model" --feed "$digits/pixels.npy" --expect "$digits/scores.npy" --onednn

"$tools/cmake" -S examples -B build -G Ninja -DCMAKE_MAKE_PROGRAM="$tools/ninja" -DCMAKE_PREFIX_PATH="$package" >/dev/null
"$tools/cmake" --build build >/dev/null
[[ $(build/embed) == $'Run: 7\nPrepare: 7' ]] || fail "the CMake project gives another answer"
build/model_test --gtest_brief=1

read -ra flags < <(PKG_CONFIG_PATH=$package/lib/pkgconfig "$tools/pkg-config" --cflags --libs runnel)
g++ -std=c++20 examples/embed.cc "${flags[@]}" -o embed
[[ $(./embed) == $'Run: 7\nPrepare: 7' ]] || fail "the pkg-config project gives another answer"
echo "PASSED: the package"
