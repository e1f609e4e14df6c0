load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "loader_test",
    size = "medium",
    srcs = ["loader_test.cc"],
    deps = ["//batch:loader"],
)
