#!/usr/bin/env bash
# Unpacks bazel-bin/runnel.tar.gz elsewhere and uses it as a user would: check.sh [minimal]
#
# The argument says that it was built with that config, and so has no oneDNN.
set -euo pipefail

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.."
tools=$(third_party/install_prefix.sh tests/package/packages.txt)/bin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
package=$scratch/package
mkdir "$package" && tar -xzf bazel-bin/runnel.tar.gz -C "$package"
cp -rL "$package/share/doc/runnel/examples" "$scratch"
repository=$PWD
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
"$repository/tests/package/drop_in.sh" "$package"

bytes() { cat "$@" | wc -c; }
onednn=$package/lib/runnel/librunnel_dnnl.so.3
mapfile -t needed < <(find "$package/lib/runnel" -type f ! -path "$onednn")
alone=$(bytes "$package/lib/librunnel.so.2")
together=$(bytes "$package/lib/librunnel.so.2" "${needed[@]}")
echo "librunnel.so has $alone bytes, and $together with the libraries that it needs"
((alone <= 8000000 && together <= 16000000)) || fail "that is too large"

[[ $("$package/bin/runnel" --version) == "runnel $(PKG_CONFIG_PATH=$package/lib/pkgconfig "$tools/pkg-config" --modversion runnel) "* ]] ||
  fail "MODULE.bazel has another version than the library"
[[ -s $package/share/doc/runnel/docs/embedding.md ]] || fail "the docs are missing"

# score [WORD...]: runs the bundled model behind those words, and prints what the loader opened.
digits=$package/share/runnel/digits
score() {
  rm -f loaded.*
  LD_DEBUG=files LD_DEBUG_OUTPUT=loaded "$@" "$package/bin/runnel" run "$digits/model" \
    --feed "$digits/pixels.npy" --expect "$digits/scores.npy" "${flags[@]}" >&2 || fail "the model does not run"
  sed -n 's/.*calling init: //p' loaded.*
}
oldest=$repository/tools/oldest_linux
flags=()
opened=$(score)
[[ $opened == *librunnel_re2* && $opened != *librunnel_dnnl* ]] || fail "oneDNN is loaded before it is needed"
flags=(--onednn)
for file in "$package"/lib/{*.so.2,compat/*.so.2,runnel/*,googletest/*}; do
  "$oldest" --link "$file" || fail "$file needs a newer system"
done
if [[ ${1:-} != minimal ]]; then
  for system in env "$oldest"; do
    opened=$(score "$system")
    [[ $opened == *librunnel_dnnl* ]] || fail "oneDNN is not loaded under $system"
  done
  rm "$onednn"
fi
[[ ! -e $onednn ]] || fail "the minimal package has oneDNN"
for system in env "$oldest"; do score "$system" >/dev/null; done

"$tools/cmake" -S examples -B build -G Ninja -DCMAKE_MAKE_PROGRAM="$tools/ninja" -DCMAKE_PREFIX_PATH="$package" >/dev/null
"$tools/cmake" --build build >/dev/null
[[ $(build/embed) == $'Run: 7\nPrepare: 7' ]] || fail "the CMake project gives another answer"
build/model_test --gtest_brief=1

read -ra flags < <(PKG_CONFIG_PATH=$package/lib/pkgconfig "$tools/pkg-config" --cflags --libs runnel)
g++ -std=c++20 examples/embed.cc "${flags[@]}" -o embed
[[ $(./embed) == $'Run: 7\nPrepare: 7' ]] || fail "the pkg-config project gives another answer"
! g++ -std=c++17 -fsyntax-only examples/embed.cc "${flags[@]}" 2>errors || fail "C++17 is accepted"
[[ $(grep -c 'error:' errors) == 2 && $(grep -m1 'error:' errors) == *"needs C++20"* ]] || fail "C++17 gets $(<errors)"
echo "PASSED: the package"
