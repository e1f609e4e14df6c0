load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "exec_test",
    size = "medium",
    srcs = glob(["*.cc"]),
    tags = [
        "asan",
        "tsan",
    ],
    deps = [
        "//runtime/exec",
        "//tests/fixtures",
        "//tests/harness",
    ],
)
