load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "text",
    srcs = glob(
        ["*.cc"],
        exclude = ["hashes.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["hashes.h"],
    ),
    implementation_deps = [
        ":hashes",
        "//core:utf8",
        "//kernels:op",
        "//proto:example",
        "@runnel_deps//:re2",
    ],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    alwayslink = True,
)

runnel_library(
    name = "hashes",
    srcs = ["hashes.cc"],
    hdrs = ["hashes.h"],
    visibility = ["//kernels/state:__pkg__"],
)
