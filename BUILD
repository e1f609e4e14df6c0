load("//tools:rules.bzl", "runnel_binary", "runnel_library")

# Runnel's C++ API: #include <runnel/runnel.h>.
runnel_library(
    name = "library",
    implementation_deps = [
        "//kernels/codec",
        "//kernels/image",
        "//kernels/linalg",
        "//kernels/media",
        "//kernels/sequence",
        "//kernels/sparse",
        "//kernels/statistics",
        "//kernels/text",
        "//kernels/train",
        "//runtime/stablehlo",
    ],
    visibility = ["//visibility:public"],
    deps = [":base"],
)

# The same without those families of ops, any of which a program may add.
runnel_library(
    name = "base",
    implementation_deps = ["//runtime"],
    visibility = ["//visibility:public"],
    deps = ["//include:headers"],
)

# The command line.
runnel_binary(
    name = "runnel",
    srcs = ["//cli:main.cc"],
    visibility = ["//visibility:public"],
    deps = ["//cli:command_line"],
)

# Its `score` and `train`, for mpirun.
runnel_binary(
    name = "runnel-mpi",
    srcs = ["//cli:mpi_main.cc"],
    visibility = ["//visibility:public"],
    deps = [
        "//batch:mpi",
        "//cli:command_line",
    ],
)

alias(
    name = "baseline",
    actual = select({
        "@platforms//cpu:aarch64": "@runnel_baseline_aarch64//:libstdc++",
        "@platforms//cpu:x86_64": "@runnel_baseline_x86_64//:libstdc++",
    }),
    tags = ["manual"],
    visibility = ["//bindings/python:__pkg__"],
)

DIST_PATHS = {
    "CODECS": "@runnel_codec//:BUILD",
    "DEPENDENCIES": "@runnel_deps//:BUILD",
    "PATCHELF": "@runnel_patchelf//:bin/patchelf",
}

# bazel-bin/runnel.tar.gz: the command, the libraries, the headers and the docs, to be unpacked anywhere.
genrule(
    name = "dist",
    testonly = True,
    srcs = [
        "LICENSE",
        "MODULE.bazel",
        "README.md",
        "SECURITY.md",
        ":baseline",
        ":runnel",
        "//bindings/c:include/runnel/c_api.h",
        "//bindings/c:include/tensorflow/c/c_api.h",
        "//bindings/java:jar",
        "//docs:pages",
        "//examples:digits",
        "//examples:sources",
        "//include:files",
        "//package:librunnel.so.2",
        "//package:librunnel_c.so.2",
        "//package:libtensorflow.so.2",
        "//package:recipes",
    ] + select({
        # It goes with a prebuilt GoogleTest.
        "@platforms//cpu:x86_64": ["//package:librunnel_testing.so.2"],
        "//conditions:default": [],
    }),
    outs = ["runnel.tar.gz"],
    cmd = " ".join(
        ["%s=$(%s)" % (tool, tool) for tool in ("AR", "CC", "NM", "STRIP")] +
        ["%s=$(execpath %s)" % path for path in DIST_PATHS.items()] + [
            "$(execpath //package:assemble.sh) $@ $(SRCS)",
        ],
    ),
    tags = ["manual"],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
    tools = DIST_PATHS.values() + [
        "//package:assemble.sh",
        "//package:backport.sh",
        "//package:bundle.sh",
    ],
)
