#!/usr/bin/env bash
# Builds an example in two projects that fetch this checkout's last commit with git: one by Bzlmod,
# and one by WORKSPACE. Bazel's own rule sets are stand-ins, so that no registry is needed.
#
#   dependents.sh [BAZEL_FLAG...]      With flags, such as --nobuild, it does not run the example.
set -euo pipefail

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.."
runnel=$PWD
source="remote = \"file://$runnel\", commit = \"$(git rev-parse HEAD)\""
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
bazel() { "$runnel/bazelw" --batch --output_base="$PWD.out" "$@"; }

mkdir "$scratch"/{bzlmod,workspace,registry}
cp -r third_party/stubs "$scratch"
cd "$scratch"

cat >workspace/WORKSPACE <<END
load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")
git_repository(name = "runnel", $source)
load("@runnel//third_party:dependencies.bzl", "runnel_dependencies")
runnel_dependencies()
END
cat >workspace/.bazelrc <<END
common --noenable_bzlmod
common --override_repository=rules_cc=$scratch/stubs/rules_cc
common --override_repository=rules_java_builtin=$scratch/stubs/rules_java
END

cat >bzlmod/MODULE.bazel <<END
bazel_dep(name = "rules_cc", version = "0.1.1")
bazel_dep(name = "runnel")
git_override(module_name = "runnel", $source)
END
cp -r "$(cd workspace && bazel info install_base)/platforms" stubs
echo "common --noenable_workspace --lockfile_mode=off --registry=file://$scratch/registry" >bzlmod/.bazelrc
for module in apple_support buildozer platforms protobuf rules_{cc,java,license,proto,python} zlib; do
  mkdir -p "stubs/$module"
  echo "module(name = \"$module\")" >"stubs/$module/MODULE.bazel"
  echo "common --override_module=$module=$scratch/stubs/$module" >>bzlmod/.bazelrc
done
echo 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")' >>stubs/platforms/MODULE.bazel

for project in bzlmod workspace; do
  cd "$scratch/$project"
  cp "$runnel/examples/embed.cc" .
  cat >BUILD <<END
load("@rules_cc//cc:defs.bzl", "cc_binary")
cc_binary(name = "embed", srcs = ["embed.cc"], deps = ["@runnel//:library"])
END
  bazel build -c opt --cxxopt=-std=c++20 "$@" //:embed
  (($# > 0)) || [[ $(bazel-bin/embed "$runnel/examples/digits/model") == $'Run: 7\nPrepare: 7' ]]
done
echo "PASSED: the dependents"
