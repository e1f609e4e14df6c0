load("//tools:rules.bzl", "runnel_library")

# TensorFlow's C API: #include <runnel/c_api.h>.
runnel_library(
    name = "c",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    hdrs = ["include/runnel/c_api.h"],
    implementation_deps = [
        "//core:cpu",
        "//proto:config",
        "//proto:graph",
        "//proto:saved_model",
        "//runtime",
        "//runtime/import",
    ],
    includes = ["include"],
    precompiled = "runtime/import",
    visibility = ["//visibility:public"],
    deps = ["//:library"],
    alwayslink = True,
)

exports_files(["include/runnel/c_api.h"])
