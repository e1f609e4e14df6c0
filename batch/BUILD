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
    deps = [
        ":loader",
        "//:library",
        "//kernels/train",
        "//runtime",
        "//tensor_io",
    ],
)

runnel_library(
    name = "mpi",
    srcs = ["mpi.cc"],
    hdrs = ["mpi.h"],
    deps = [
        ":batch",
        "@runnel_mpi//:mpi",
    ],
)
