load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "allocator",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    precompiled = "core",
    visibility = [
        "//bench:__pkg__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core",
        "//core:threads",
        "//include:runtime",
    ],
)
