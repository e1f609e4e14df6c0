load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "state_test",
    size = "medium",
    srcs = glob(["*.cc"]),
    tags = ["asan"],
    deps = [
        "//allocator",
        "//formats/checkpoint",
        "//kernels/state",
        "//proto:checkpoint",
        "//tests/fixtures",
        "//tests/harness",
        "@runnel_deps//:snappy",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["*_test.cc"]),
    visibility = ["//tests/oracle:__pkg__"],
)
