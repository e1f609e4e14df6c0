load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "sparse",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    implementation_deps = ["//kernels/engine"],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    alwayslink = True,
)
