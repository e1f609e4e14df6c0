load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "core_test",
    size = "medium",
    srcs = glob(["*.cc"]),
    tags = [
        "asan",
        "tsan",
    ],
    deps = [
        "//core",
        "//core:cpu",
        "//core:files",
        "//core:threads",
    ],
)
