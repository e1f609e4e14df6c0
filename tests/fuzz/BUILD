load("//tools:rules.bzl", "runnel_binary", "runnel_library")

runnel_library(
    name = "coverage",
    srcs = ["coverage.cc"],
    copts = [
        "-O2",
        "-fno-sanitize=all",
        "-fno-sanitize-coverage=trace-pc",
    ],
    linkopts = ["-Wl,--wrap=__sanitizer_cov_trace_pc"],
    visibility = ["//visibility:public"],
    alwayslink = True,
)

runnel_library(
    name = "targets",
    testonly = True,
    srcs = [
        "graph.cc",
        "image.cc",
        "main.cc",
        "readers.cc",
        "targets.h",
    ],
    data = ["//examples:digits"],
    deps = [
        "//formats/checkpoint",
        "//proto:checkpoint",
        "//proto:saved_model",
        "//runtime/import",
        "//tensor_io",
        "//tests/fixtures",
        "//tests/oracle:cases",
        "@runnel_deps//:zlib",
    ],
    alwayslink = True,
)

# See tools/fuzz.
runnel_binary(
    name = "fuzzer",
    testonly = True,
    srcs = ["@runnel_fuzzer//:libfuzzer"],
    tags = ["manual"],
    deps = [":targets"],
)
