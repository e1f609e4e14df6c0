load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "media",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-O3"],  # At -O2, GCC 12 vectorises no loop of unknown length.
    visibility = ["//visibility:public"],
    deps = [
        "//kernels:op",
        "//kernels/engine",
    ],
    alwayslink = True,
)
