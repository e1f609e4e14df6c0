load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "image",
    srcs = glob(["*.cc"]) + ["guarded.h"],
    hdrs = ["image.h"],
    implementation_deps = [
        "@runnel_codec//:gif",
        "@runnel_codec//:jpeg",
        "@runnel_codec//:png",
        "@runnel_deps//:zlib",
    ],
    precompiled = "core",
    visibility = [
        "//kernels/codec:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//core"],
)
