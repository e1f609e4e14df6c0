load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "shapes_test",
    srcs = glob(["*.cc"]),
    tags = ["asan"],
    deps = [
        "//runtime/shapes",
        "//tests/harness",
    ],
)
