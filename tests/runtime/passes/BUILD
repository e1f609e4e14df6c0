load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "passes_test",
    size = "medium",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    tags = ["asan"],
    deps = ["//tests/harness"],
)
