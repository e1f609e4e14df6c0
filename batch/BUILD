# Scoring and training over whole data sets. None of it is in librunnel.so.

load("//tools:rules.bzl", "runnel_library")

package(default_visibility = [
    "//:__pkg__",
    "//cli:__pkg__",
    "//examples:__pkg__",
    "//tests:__subpackages__",
])

runnel_library(
    name = "loader",
    srcs = ["loader.cc"],
    hdrs = ["loader.h"],
    precompiled = "core",
    visibility = ["//visibility:public"],
    deps = ["//include:headers"],
)

runnel_library(
    name = "batch",
    srcs = glob(
        ["*.cc"],
        exclude = [
            "loader.cc",
            "mpi.cc",
        ],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "loader.h",
            "mpi.h",
        ],
    ),
    implementation_deps = [
        "//runtime",
        "//runtime/passes:share_gradients",
    ],
    precompiled = "kernels",
    deps = [
        ":loader",
        "//:library",
        "//tensor_io",
    ],
)

runnel_library(
    name = "mpi",
    srcs = ["mpi.cc"],
    hdrs = ["mpi.h"],
    precompiled = "core",
    deps = [
        ":batch",
        "@runnel_mpi//:mpi",
    ],
)
