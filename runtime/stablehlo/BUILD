load("//tools:rules.bzl", "SMALL", "runnel_library")

runnel_library(
    name = "stablehlo",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    # It is all lists and strings, and runs once for a model.
    copts = SMALL,
    implementation_deps = [
        "//formats/mlir",
        "//runtime/import:model",
    ],
    visibility = ["//visibility:public"],
    alwayslink = True,
)
