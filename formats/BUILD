load("//tools:rules.bzl", "runnel_library")

# Bytes to values and back, with no op in sight.
package(default_visibility = [
    "//batch:__pkg__",
    "//bindings/c:__pkg__",
    "//formats:__subpackages__",
    "//kernels:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

runnel_library(
    name = "tensor_decoder",
    srcs = ["tensor_decoder.cc"],
    hdrs = ["tensor_decoder.h"],
    implementation_deps = ["//core:files"],
    precompiled = "core",
    deps = [
        "//core",
        "//proto:tensor",
    ],
)

runnel_library(
    name = "wav",
    srcs = ["wav.cc"],
    hdrs = ["wav.h"],
    precompiled = "core",
    deps = ["//core:status"],
)
