load("//tools:rules.bzl", "runnel_library")

package(default_visibility = ["//:__pkg__"])

runnel_library(
    name = "commands",
    srcs = [
        "bench.cc",
        "inspect.cc",
        "job.cc",
        "job.h",
        "run.cc",
    ],
    hdrs = ["commands.h"],
    deps = [
        "//include:headers",
        "//tensor_io",
    ],
)

runnel_library(
    name = "main",
    srcs = ["main.cc"],
    # Only parses flags, with a library that is slow to compile optimised.
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    deps = [
        ":commands",
        "@runnel_deps//:cli11",
    ],
)
