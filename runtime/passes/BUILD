load("//tools:rules.bzl", "SMALL", "runnel_library", "runnel_precompiled")

runnel_precompiled(
    copts = SMALL,
    headers = ["kernels/op.h"],
    deps = ["//kernels:op"],
)

runnel_library(
    name = "passes",
    srcs = glob(
        ["*.cc"],
        exclude = ["share_gradients.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["share_gradients.h"],
    ),
    copts = SMALL,
    implementation_deps = [
        "//core:cpu",
        "//kernels:held_weights",
        "//kernels/dense",
        "//kernels/engine:arithmetic",
        "//runtime/graph:chain",
    ],
    precompiled = "runtime/passes",
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/state:variable",
        "//runtime/graph",
    ],
)

# For training in several processes, which is not in the library.
runnel_library(
    name = "share_gradients",
    srcs = ["share_gradients.cc"],
    hdrs = ["share_gradients.h"],
    implementation_deps = [
        ":passes",
        "//kernels/train",
    ],
    precompiled = "kernels",
    visibility = ["//batch:__pkg__"],
    deps = [
        "//kernels/train:exchange",
        "//runtime/graph",
    ],
)
