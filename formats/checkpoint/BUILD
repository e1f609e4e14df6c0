load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "checkpoint",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//formats:tensor_decoder",
        "//proto:checkpoint",
        "@runnel_deps//:snappy",
    ],
    precompiled = "core",
    visibility = [
        "//batch:__pkg__",
        "//kernels:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core",
        "//core:files",
    ],
)
