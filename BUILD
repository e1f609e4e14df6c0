load("//tools:rules.bzl", "runnel_binary", "runnel_library")

# Runnel's C++ API: #include <runnel/runnel.h>.
runnel_library(
    name = "library",
    visibility = ["//visibility:public"],
    deps = [
        "//include:headers",
        "//runtime",
    ],
)

# The command line.
runnel_binary(
    name = "runnel",
    visibility = ["//visibility:public"],
    deps = [
        ":library",
        "//cli:main",
    ],
)
