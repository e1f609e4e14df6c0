load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "linalg",
    srcs = [
        "decomposition_ops.cc",
        "family.cc",
        "vector_ops.cc",
    ],
    implementation_deps = [
        ":decompositions",
        "//kernels/engine",
    ],
    precompiled = "kernels",
    visibility = ["//visibility:public"],
    alwayslink = True,
)

# Slow to compile, so it depends on next to nothing.
runnel_library(
    name = "decompositions",
    srcs = ["decompositions.cc"],
    hdrs = ["decompositions.h"],
    copts = ["-O1"],  # Eigen's loops are vectorised by hand, and -O2 only makes them larger.
    implementation_deps = ["@runnel_deps//:eigen"],
    deps = ["//include:types"],
)
