load("//tools:rules.bzl", "runnel_library")

# What needs no more than the standard library, and so suits the leaf loops too.
SCALARS = [
    "activation_constants.h",
    "arithmetic.h",
]

# The loops that the op families are built on.
runnel_library(
    name = "engine",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = SCALARS,
    ),
    copts = ["-O3"],  # At -O2, GCC 12 vectorises no loop of unknown length.
    precompiled = "kernels",
    visibility = [
        "//kernels:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":arithmetic",
        "//kernels:op",
    ],
)

runnel_library(
    name = "arithmetic",
    hdrs = SCALARS,
    visibility = [
        "//kernels:__subpackages__",
        "//runtime/passes:__pkg__",
    ],
    deps = ["//include:types"],
)
