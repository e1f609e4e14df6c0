load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "train",
    srcs = glob(
        ["*.cc"],
        exclude = ["exchange.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["exchange.h"],
    ),
    # Without both, GCC 12 leaves a loop that tests a rule's option scalar.
    copts = [
        "-fvect-cost-model=dynamic",
        "-funswitch-loops",
    ],
    implementation_deps = ["//kernels/state:variable"],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    deps = ["//core"],
    alwayslink = True,
)

runnel_library(
    name = "exchange",
    srcs = ["exchange.cc"],
    hdrs = ["exchange.h"],
    precompiled = "kernels",
    visibility = ["//runtime/passes:__pkg__"],
    deps = ["//kernels:registry"],
)
