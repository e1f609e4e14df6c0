load("//tools:rules.bzl", "runnel_library", "runnel_precompiled")

runnel_precompiled(
    headers = [
        "kernels/op.h",
        "proto/saved_model.pb.h",
    ],
    deps = [
        "//proto:saved_model",
        "//runtime/import:model",
    ],
)

HEADERS = [
    "include/runnel/c_api.h",
    "include/tensorflow/c/c_api.h",
]

runnel_library(
    name = "headers",
    hdrs = HEADERS,
    includes = ["include"],
    visibility = [":__subpackages__"],
)

# TensorFlow's C API: #include <runnel/c_api.h>.
runnel_library(
    name = "c",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    implementation_deps = [
        "//core:cpu",
        "//proto:config",
        "//proto:graph",
        "//proto:saved_model",
        "//runtime",
        "//runtime/import",
    ],
    precompiled = "bindings/c",
    visibility = ["//visibility:public"],
    deps = [
        ":headers",
        "//:library",
    ],
    alwayslink = True,
)

exports_files(HEADERS)
