load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "codec",
    srcs = glob(["*.cc"]),
    implementation_deps = [
        "//core:files",
        "//formats/image",
        "//kernels:environment",
        "//kernels/engine",
    ],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    alwayslink = True,
)
