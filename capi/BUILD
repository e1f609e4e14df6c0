load("//tools:rules.bzl", "runnel_library")

# The released names of //bindings/c and of its header.
runnel_library(
    name = "capi",
    hdrs = ["include/runnel/c_api.h"],
    visibility = ["//visibility:public"],
    deps = ["//bindings/c"],
)

exports_files(["include/runnel/c_api.h"])
