load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "train",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-fvect-cost-model=dynamic"],
    visibility = ["//visibility:public"],
    deps = ["//kernels/state"],
    alwayslink = True,
)
