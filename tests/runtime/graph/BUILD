load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "graph_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    tags = ["asan"],
    deps = [
        "//kernels/dense",
        "//runtime/graph",
        "//tests/harness",
    ],
)
