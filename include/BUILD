load("//tools:rules.bzl", "runnel_library")

# The public headers. Link //:library for their definitions.
runnel_library(
    name = "headers",
    hdrs = glob(
        ["runnel/*.h"],
        exclude = ["runnel/testing.h"],
    ),
    includes = ["."],
    visibility = ["//:__subpackages__"],
)

runnel_library(
    name = "testing",
    testonly = True,
    hdrs = ["runnel/testing.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":headers",
        "@runnel_deps//:gtest",
    ],
)

# The parts of them that the layers below the API share.
runnel_library(
    name = "types",
    hdrs = [
        "runnel/dtype.h",
        "runnel/export.h",
        "runnel/precision.h",
    ],
    includes = ["."],
    visibility = [
        "//core:__pkg__",
        "//kernels:__subpackages__",
    ],
)

runnel_library(
    name = "runtime",
    hdrs = [
        "runnel/host_pool.h",
        "runnel/runtime.h",
    ],
    visibility = [
        "//allocator:__pkg__",
        "//core:__pkg__",
    ],
    deps = [":types"],
)

filegroup(
    name = "files",
    srcs = glob(["runnel/*.h"]),
    visibility = ["//:__pkg__"],
)
