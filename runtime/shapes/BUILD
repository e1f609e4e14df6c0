load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "shapes",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = ["//kernels/dense"],
    precompiled = "kernels",
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//kernels:registry"],
)
