load("//tools:rules.bzl", "runnel_library")

package(default_visibility = [
    "//bench:__pkg__",
    "//kernels:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

# The op contract.
runnel_library(
    name = "op",
    srcs = glob(
        ["*.cc"],
        exclude = ["registry.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["registry.h"],
    ),
    deps = ["//core"],
)

runnel_library(
    name = "registry",
    srcs = ["registry.cc"],
    hdrs = ["registry.h"],
    deps = [
        "//kernels/array",
        "//kernels/dense",
        "//kernels/math",
        "//kernels/nn",
        "//kernels/state",
    ],
)
