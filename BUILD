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

# bazel-bin/runnel.tar.gz: the command, the libraries and the headers, to be unpacked anywhere.
genrule(
    name = "dist",
    testonly = True,
    srcs = [
        "LICENSE",
        ":runnel",
        "//bindings/c:include/runnel/c_api.h",
        "//bindings/c:include/tensorflow/c/c_api.h",
        "//examples:digits",
        "//include:files",
        "//bindings/java:jar",
        "//package:librunnel.so.2",
        "//package:librunnel_c.so.2",
        "//package:librunnel_testing.so.2",
        "//package:libtensorflow.so.2",
        "//package:recipes",
    ],
    outs = ["runnel.tar.gz"],
    cmd = "$(execpath //package:assemble.sh) $@ $(execpath @runnel_patchelf//:bin/patchelf)" +
          " $(execpath @runnel_deps//:bin/protoc) $(execpath @runnel_codec//:include/gif_lib.h) $(SRCS)",
    tags = ["manual"],
    tools = [
        "//package:assemble.sh",
        "@runnel_codec//:include/gif_lib.h",
        "@runnel_deps//:bin/protoc",
        "@runnel_patchelf//:bin/patchelf",
    ],
)
