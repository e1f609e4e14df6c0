load("//tools:rules.bzl", "UNOPTIMIZED", "runnel_library", "runnel_test")

runnel_library(
    name = "cases",
    testonly = True,
    srcs = ["cases.cc"],
    hdrs = ["cases.h"],
    copts = UNOPTIMIZED,
    data = glob(["*.cases"]),
    precompiled = "tests",
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//tests/harness",
        "@runnel_deps//:zlib",
    ],
)

runnel_test(
    name = "oracle_test",
    size = "medium",
    srcs = ["oracle_test.cc"],
    tags = ["asan"],
    deps = [":cases"],
)

runnel_test(
    name = "odd_input_test",
    size = "medium",
    srcs = ["odd_input_test.cc"],
    tags = ["asan"],
    deps = [
        ":cases",
        "//proto:graph",
    ],
)

runnel_test(
    name = "coverage_test",
    srcs = ["coverage_test.cc"],
    data = [
        "//tests/kernels:sources",
        "//tests/kernels/state:sources",
        "//tests/runtime:sources",
        "//tests/runtime/exec:sources",
        "//tests/runtime/import:sources",
    ],
    deps = [
        ":cases",
        "//proto:graph",
        "//tests/fixtures",
    ],
)
