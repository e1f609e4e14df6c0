load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "media",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-O3"],  # At -O2, GCC 12 vectorises no loop of unknown length.
    implementation_deps = [
        "//formats:wav",
        "//kernels/engine",
    ],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    alwayslink = True,
)
