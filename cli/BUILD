load("//tools:rules.bzl", "runnel_library")

package(default_visibility = ["//:__pkg__"])

runnel_library(
    name = "commands",
    srcs = [
        "bench.cc",
        "data_commands.cc",
        "inspect.cc",
        "job.cc",
        "job.h",
        "run.cc",
    ],
    hdrs = ["commands.h"],
    deps = [
        "//batch",
        "//include:headers",
        "//tensor_io",
    ],
)

runnel_library(
    name = "command_line",
    srcs = ["command_line.cc"],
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

exports_files([
    "main.cc",
    "mpi_main.cc",
])
