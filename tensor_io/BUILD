# Tensors as files and as text, on the public API. None of it is in the library.

load("//tools:rules.bzl", "runnel_library")

package(default_visibility = [
    "//batch:__pkg__",
    "//bench:__pkg__",
    "//cli:__pkg__",
    "//tests:__subpackages__",
])

# What the test harness shares with the command line.
runnel_library(
    name = "basics",
    srcs = [
        "difference.cc",
        "elements.cc",
        "files.cc",
        "npy.cc",
        "summary.cc",
        "unicode.cc",
    ],
    hdrs = [
        "difference.h",
        "elements.h",
        "files.h",
        "npy.h",
        "refusal.h",
        "summary.h",
        "unicode.h",
    ],
    precompiled = "core",
    deps = [
        "//core:utf8",
        "//include:headers",
        "@runnel_deps//:absl",
    ],
)

# It depends on nothing in the prefix, whose <iconv.h> would hide the C library's.
runnel_library(
    name = "text",
    srcs = ["text.cc"],
    hdrs = ["text.h"],
    deps = ["//include:headers"],
)

runnel_library(
    name = "tensor_io",
    srcs = [
        "cells.cc",
        "cells.h",
        "csv.cc",
        "csv_rows.cc",
        "deviation.cc",
        "headings.cc",
        "headings.h",
        "image_reader.cc",
        "json.cc",
        "npz.cc",
        "table.cc",
        "table_frame.cc",
        "tensor_file.cc",
        "top_classes.cc",
    ],
    hdrs = [
        "csv.h",
        "csv_rows.h",
        "deviation.h",
        "image_reader.h",
        "json.h",
        "npz.h",
        "read_options.h",
        "table.h",
        "table_frame.h",
        "tensor_file.h",
        "top_classes.h",
    ],
    precompiled = "core",
    deps = [
        ":basics",
        ":text",
        "@runnel_deps//:json",
        "@runnel_deps//:zlib",
    ],
)
