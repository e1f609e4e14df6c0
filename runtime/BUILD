load("//tools:rules.bzl", "runnel_library")

# The definitions of the public API.
runnel_library(
    name = "runtime",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//core:cpu",
        "//core:utf8",
        "//kernels/state",
        "//runtime/import",
    ],
    precompiled = "kernels",
    visibility = [
        "//:__pkg__",
        "//batch:__pkg__",
        "//bindings/c:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//allocator",
        "//formats/checkpoint",
        "//runtime/exec",
        "//runtime/lower",
        "//runtime/passes",
    ],
    alwayslink = True,
)
