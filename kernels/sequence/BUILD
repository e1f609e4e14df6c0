load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "sequence",
    srcs = glob(["*.cc"]),
    implementation_deps = ["//kernels/dense"],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    alwayslink = True,
)
