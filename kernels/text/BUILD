load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "text",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//kernels:op",
        "//proto:example",
        "@runnel_deps//:re2",
    ],
    alwayslink = True,
)
