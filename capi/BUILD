load("//tools:rules.bzl", "runnel_library")

# TensorFlow's C API: #include <runnel/c_api.h>.
runnel_library(
    name = "capi",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    hdrs = ["include/runnel/c_api.h"],
    includes = ["include"],
    visibility = ["//visibility:public"],
    deps = [
        "//:library",
        "//proto:config",
        "//proto:graph",
        "//proto:saved_model",
        "//runtime",
        "//runtime/import",
    ],
    alwayslink = True,
)

exports_files(["include/runnel/c_api.h"])
