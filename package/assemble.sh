#!/usr/bin/env bash
# Lays out the package and archives it: assemble.sh ARCHIVE PATCHELF PROTOC GIF_H FILE...
#
# PROTOC and GIF_H only locate the prefixes of the dependencies and of the image codecs. Each FILE
# goes where its name says.
set -euo pipefail

archive=$PWD/$1
patchelf=$PWD/$2
prefix=$(dirname "$(dirname "$(readlink -f "$3")")")
codecs=$(dirname "$(dirname "$(readlink -f "$4")")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/package

put() { install -D -m "${3:-644}" "$1" "$root/$2/$(basename "$1")"; }

# patchelf cannot drop a library's need for a symbol version, so this turns the need for $2 into a
# second one for $3. An entry has its hash at byte 0, and its name at byte 8.
forget_version() {
  local table from to field
  read -r table from to < <(readelf --version-info "$1" | tr -d : | awk -v new="$2" -v old="$3" '
    $1 == "Addr" { table = $4 } $3 == old { from = $1 } $3 == new { to = $1 } END { print table, from, to }')
  for field in 0 8; do
    dd if="$1" of="$1" bs=1 count=4 skip=$((table + from + field)) seek=$((table + to + field)) conv=notrunc status=none
  done
}

for file in "${@:5}"; do
  case $file in
  */runnel) put "$file" bin 755 && version=$("$file" --version | cut -d' ' -f2) ;;
  */libtensorflow.so.2 | */librunnel_c.so.2) put "$file" lib/compat 755 ;;
  */tensorflow/c/c_api.h) put "$file" include/tensorflow/c ;;
  *.so.2) put "$file" lib 755 ;;
  *.h) put "$file" include/runnel ;;
  *.cmake) put "$file" lib/cmake/Runnel ;;
  *.pc) put "$file" lib/pkgconfig ;;
  *.jar) put "$file" share/java ;;
  *LICENSE) put "$file" share/licenses/runnel ;;
  *) put "$file" "share/runnel/$(dirname "${file#*examples/}")" ;;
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
ours=(bin/runnel lib/*.so.2 lib/compat/*.so.2)

# The libraries that these need from the prefix, but for the C++ runtime.
mkdir -p lib/runnel lib/googletest include/runnel/googletest
cp -rL "$prefix"/include/{gtest,gmock} include/runnel/googletest
cp -L "$prefix"/lib/libg{test,mock,mock_main}.so.*.*.* lib/googletest
ldd "${ours[@]}" | awk -v prefix="$prefix/" 'index($3, prefix) == 1 { print $1 }' | sort -u |
  grep -Ev '^lib(stdc\+\+|gcc_s|gtest|gmock)\.' >"$scratch/private"
while read -r name; do cp -L "$prefix/lib/$name" "lib/runnel/librunnel_${name#lib}"; done <"$scratch/private"
for name in $(readelf -d bin/runnel "$codecs/lib/libpng16.so" | grep NEEDED |
  grep -Eo 'lib(gif|jpeg|png16|z)\.so[.0-9]*' | sort -u); do
  cp -L "$codecs/lib/$name" "lib/runnel/librunnel_${name#lib}"
  echo "$name" >>"$scratch/private"
done
chmod -R u+w .
strip --strip-unneeded "${ours[@]}" lib/runnel/* lib/googletest/*

# The host may load other versions of the same libraries, so ours get file names and symbols of their
# own. Abseil's symbols hold its version already. The one call that needs a C++ runtime newer than
# GCC 12's becomes the std::terminate() that it stands for.
nm -D --defined-only --without-symbol-versions lib/runnel/* |
  awk '$3 ~ /dnnl|3re2|6snappy/ { print $3, "runnel_" $3 }' | sort -u >"$scratch/symbols"
nm -D --defined-only --without-symbol-versions lib/runnel/librunnel_{gif,jpeg,png,z.}* |
  awk 'NF == 3 && $2 != "A" && $3 !~ /^_(init|fini)$/ { print $3, "runnel_" $3 }' >>"$scratch/symbols"
echo __cxa_call_terminate _ZSt9terminatev >>"$scratch/symbols"
renames=()
while read -r name; do renames+=(--replace-needed "$name" "librunnel_${name#lib}"); done <"$scratch/private"
for file in "${ours[@]}" lib/runnel/* lib/googletest/*; do
  if nm -D "$file" | grep __cxa_call_terminate@ >/dev/null; then
    "$patchelf" --clear-symbol-version __cxa_call_terminate "$file"
    forget_version "$file" CXXABI_1.3.15 CXXABI_1.3
  fi
  if nm -D "$file" | grep -E 'dnnl|3re2|6snappy|DGif|jpeg_|png_|zlibVersion|__cxa_call_terminate' >/dev/null; then
    "$patchelf" --rename-dynamic-symbols "$scratch/symbols" "$file"
  fi
  lib=\$ORIGIN/$(realpath --relative-to="$(dirname "$file")" lib)
  "$patchelf" "${renames[@]}" --set-rpath "$lib:$lib/runnel:$lib/googletest" "$file"
  [[ $file != lib/runnel/* ]] || "$patchelf" --set-soname "$(basename "$file")" "$file"
done

notices=(cli11 eigen gtest libabseil libprotobuf-static libzlib nlohmann_json re2 snappy)
! grep -q dnnl "$scratch/private" || notices+=(onednn)
for name in "${notices[@]}"; do cp -r "$prefix/licenses/$name" share/licenses; done
cp -r "$codecs"/licenses/{giflib,libjpeg-turbo,libpng} share/licenses
echo "This software is based in part on the work of the Independent JPEG Group." >share/licenses/libjpeg-turbo/NOTICE

tar --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -cf - -- * | gzip -n >"$archive"
