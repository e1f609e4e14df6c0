load("//tools:rules.bzl", "runnel_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

runnel_library(
    name = "state",
    srcs = glob(
        ["*.cc"],
        exclude = ["variable.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["variable.h"],
    ),
    implementation_deps = [
        "//kernels/array",
        "//kernels/engine",
        "//kernels/text:hashes",
    ],
    precompiled = "kernels",
    deps = [
        ":variable",
        "//core:threads",
        "//formats/checkpoint",
        "//kernels:environment",
        "//kernels:op",
    ],
)

runnel_library(
    name = "variable",
    srcs = ["variable.cc"],
    hdrs = ["variable.h"],
    precompiled = "core",
    deps = [
        "//core",
        "//core:threads",
    ],
)
