load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "graph",
    srcs = glob(
        ["*.cc"],
        exclude = ["chain.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["chain.h"],
    ),
    implementation_deps = [
        "//core:cpu",
        "//kernels:narrow_panels",
    ],
    precompiled = "kernels",
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels:environment",
        "//kernels:registry",
        "//runtime/shapes",
    ],
)

runnel_library(
    name = "chain",
    srcs = ["chain.cc"],
    hdrs = ["chain.h"],
    implementation_deps = ["//kernels/dense"],
    precompiled = "kernels",
    visibility = ["//runtime:__subpackages__"],
    deps = [
        ":graph",
        "//kernels/nn",
    ],
)
