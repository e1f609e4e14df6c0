load("//tools:rules.bzl", "runnel_library")

# Runnel's C++ API: #include <runnel/runnel.h>.
runnel_library(
    name = "library",
    visibility = ["//visibility:public"],
    deps = [
        "//include:headers",
        "//runtime",
    ],
)
