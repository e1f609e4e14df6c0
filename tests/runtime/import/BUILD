load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "import_test",
    size = "medium",
    srcs = glob(["*.cc"]),
    tags = ["asan"],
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
