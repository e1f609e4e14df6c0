load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "text",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//bench:__pkg__",
        "//kernels:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels:op",
        "//proto:example",
        "@runnel_deps//:re2",
    ],
)
