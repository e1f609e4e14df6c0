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
        "unicode.cc",
    ],
    hdrs = [
        "difference.h",
        "elements.h",
        "files.h",
        "npy.h",
        "refusal.h",
        "unicode.h",
    ],
    precompiled = "core",
    deps = [
        "//core:utf8",
        "//include:headers",
        "@runnel_deps//:absl",
    ],
)

runnel_library(
    name = "tensor_io",
    srcs = [
        "csv.cc",
        "csv_rows.cc",
        "deviation.cc",
        "json.cc",
        "npz.cc",
        "tensor_file.cc",
    ],
    hdrs = [
        "csv.h",
        "csv_rows.h",
        "deviation.h",
        "json.h",
        "npz.h",
        "tensor_file.h",
    ],
    precompiled = "core",
    deps = [
        ":basics",
        "@runnel_deps//:json",
        "@runnel_deps//:zlib",
    ],
)
