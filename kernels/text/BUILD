load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "text",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//core:utf8",
        "//kernels:op",
        "//proto:example",
        "@runnel_deps//:re2",
    ],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    alwayslink = True,
)
