load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "answers_test",
    srcs = ["answers_test.cc"],
    tags = ["asan"],
    deps = ["//tests/harness"],
)
