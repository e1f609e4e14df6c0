load("//tools:rules.bzl", "runnel_library")

# Bytes to values and back, with no op in sight.
package(default_visibility = [
    "//batch:__pkg__",
    "//kernels:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

runnel_library(
    name = "wav",
    srcs = ["wav.cc"],
    hdrs = ["wav.h"],
    precompiled = "core",
    deps = ["//core:status"],
)
