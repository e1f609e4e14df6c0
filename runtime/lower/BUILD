load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "lower",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//runtime/exec",
        "//runtime/import:model",
    ],
)
