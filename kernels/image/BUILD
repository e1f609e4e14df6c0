load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "image",
    srcs = glob(["*.cc"]),
    copts = ["-O3"],  # At -O2, GCC 12 vectorises no loop of unknown length.
    implementation_deps = [
        "//kernels/engine",
        "//kernels/nn",
    ],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    alwayslink = True,
)
