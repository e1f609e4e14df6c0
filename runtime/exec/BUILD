load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "exec",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//core:cpu",
        "//runtime/graph:chain",
        "//runtime/passes",
    ],
    precompiled = "kernels",
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//allocator",
        "//include:headers",
        "//runtime/graph",
    ],
    alwayslink = True,  # The registry finds its ops through a weak symbol.
)
