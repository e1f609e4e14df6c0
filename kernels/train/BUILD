load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "train",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    # Without both, GCC 12 leaves a loop that tests a rule's option scalar.
    copts = [
        "-fvect-cost-model=dynamic",
        "-funswitch-loops",
    ],
    visibility = ["//visibility:public"],
    deps = ["//kernels/state"],
    alwayslink = True,
)
