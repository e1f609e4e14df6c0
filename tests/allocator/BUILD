load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "allocator_test",
    size = "medium",
    srcs = glob(["*.cc"]),
    tags = [
        "asan",
        "tsan",
    ],
    deps = ["//allocator"],
)
