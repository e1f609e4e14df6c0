load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "kernels_test",
    srcs = glob(["*.cc"]),
    deps = [
        "//tests/fixtures",
        "//tests/harness",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["*_test.cc"]),
    visibility = ["//tests/oracle:__pkg__"],
)
