#!/usr/bin/env bash
# Lays out the package and archives it: assemble.sh ARCHIVE FILE...
#
# Each FILE goes where its name says. Nothing that was built is run, since it may be for another kind
# of machine. The environment has these paths:
#
#   AR, CC, NM, STRIP, PATCHELF  The tools.
#   DEPENDENCIES, CODECS         The BUILD files of those two repositories.
#
# One FILE is the oldest libstdc++ that the package is to run with, and is not put in it.
set -euo pipefail

export LC_ALL=C
scripts=$(realpath --no-symlinks "$(dirname "$0")")
archive=$PWD/$1
for name in AR CC NM STRIP PATCHELF; do export "$name=$(realpath --no-symlinks "${!name}")"; done
for name in DEPENDENCIES CODECS; do export "$name=$(dirname "$(realpath "${!name}")")"; done
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

put() { install -D -m "${3:-644}" "$1" "$root/$2/$(basename "$1")"; }

for file in "${@:2}"; do
  case $file in
  *MODULE.bazel) version=$(sed -n 's/^    version = "\(.*\)",$/\1/p' "$file" | head -1) ;;
  */libstdc++.so*) baseline=$(realpath "$file") ;;
  *examples/digits/*) put "$file" "share/runnel/$(dirname "${file#*examples/}")" ;;
  *examples/*) put "$file" share/doc/runnel/examples ;;
  *docs/*) put "$file" share/doc/runnel/docs ;;
  *.md) put "$file" share/doc/runnel ;;
  */runnel) put "$file" bin 755 ;;
  */libtensorflow.so.2 | */librunnel_c.so.2) put "$file" lib/compat 755 ;;
  */tensorflow/c/c_api.h) put "$file" include/tensorflow/c ;;
  *.so.2) put "$file" lib 755 ;;
  *.h) put "$file" include/runnel ;;
  *.cmake) put "$file" lib/cmake/Runnel ;;
  *.pc) put "$file" lib/pkgconfig ;;
  *.jar) put "$file" share/java ;;
  *LICENSE) put "$file" share/licenses/runnel ;;
  *) echo "The package has no place for $file" >&2 && exit 1 ;;
  esac
done
cd "$root"
sed -i "s/@VERSION@/$version/" lib/cmake/Runnel/* lib/pkgconfig/*
ln -s librunnel.so.2 lib/librunnel.so
ln -s libtensorflow.so.2 lib/compat/libtensorflow.so
mkdir include/tensorflow/c/eager
for name in c_api_experimental eager/c_api{,_experimental} tf_{attrtype,buffer,datatype,status,tensor,tstring}; do
  echo '#include <tensorflow/c/c_api.h>' >"include/tensorflow/c/$name.h"
done
ln -s ../../../runnel/digits share/doc/runnel/examples/digits
binaries=(bin/runnel lib/*.so.2 lib/compat/*.so.2)
notices=(cli11 eigen libabseil libprotobuf libzlib nlohmann_json re2 snappy)

if [[ -e lib/librunnel_testing.so.2 ]]; then
  mkdir -p lib/googletest include/runnel/googletest
  cp -rL "$DEPENDENCIES"/include/{gtest,gmock} include/runnel/googletest
  install "$DEPENDENCIES"/lib/libg{test,mock,mock_main}.so.*.*.* lib/googletest
  binaries+=(lib/googletest/*)
  notices+=(gtest)
else
  rm include/runnel/testing.h
fi

"$scripts/bundle.sh" "${binaries[@]}"
"$scripts/backport.sh" "$baseline" lib/runnel/librunnel_cxx.so.1 "${binaries[@]}" lib/runnel/*

[[ ! -e lib/runnel/librunnel_dnnl.so.3 ]] || notices+=(onednn)
for name in "${notices[@]}"; do cp -rL "$DEPENDENCIES/licenses/$name" share/licenses; done
cp -rL "$CODECS"/licenses/{giflib,libjpeg-turbo,libpng} share/licenses
echo "This software is based in part on the work of the Independent JPEG Group." >share/licenses/libjpeg-turbo/NOTICE
mkdir share/licenses/libstdc++
echo "librunnel_cxx.so.1 holds unchanged parts of libstdc++ from GCC $("$CC" -dumpfullversion), under the GNU GPL, version 3," \
  "with the GCC Runtime Library Exception. Its source is at https://gcc.gnu.org/." >share/licenses/libstdc++/NOTICE

chmod -R u+w .
tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -cf - -- * | gzip -n >"$archive"
