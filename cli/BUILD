load("//tools:rules.bzl", "UNOPTIMIZED", "runnel_library")

package(default_visibility = ["//:__pkg__"])

runnel_library(
    name = "commands",
    srcs = [
        "bench.cc",
        "compare.cc",
        "data_commands.cc",
        "inputs.cc",
        "inputs.h",
        "inspect.cc",
        "job.cc",
        "job.h",
        "process_memory.cc",
        "process_memory.h",
        "ranking.cc",
        "ranking.h",
        "result_layout.cc",
        "result_layout.h",
        "run.cc",
    ],
    hdrs = ["commands.h"],
    precompiled = "core",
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
    copts = UNOPTIMIZED,
    deps = [
        ":commands",
        "@runnel_deps//:cli11",
    ],
)

exports_files([
    "main.cc",
    "mpi_main.cc",
])
