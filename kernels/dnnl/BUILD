load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "dnnl",
    srcs = [
        "primitives.cc",
        "stream.cc",
        "stream.h",
    ],
    hdrs = ["primitives.h"],
    visibility = ["//kernels/dense:__pkg__"],
    deps = [
        "//kernels/dense:problems",
        "//kernels/nn",
        "@runnel_deps//:dnnl",
    ],
)
