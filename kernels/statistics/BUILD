load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "statistics",
    srcs = glob(["*.cc"]),
    implementation_deps = [
        "//kernels/engine",
        "//kernels/random",
        "@runnel_deps//:eigen",
    ],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    alwayslink = True,
)
