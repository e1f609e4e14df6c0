load("//tools:rules.bzl", "runnel_library")

# The definitions of the public API.
runnel_library(
    name = "runtime",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//:__pkg__",
        "//batch:__pkg__",
        "//capi:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//runtime/import",
        "//runtime/lower",
    ],
    alwayslink = True,
)
