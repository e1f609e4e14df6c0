load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "passes_test",
    size = "medium",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "changing_shapes_test.cc",
            "random_graph_test.cc",
        ],
    ),
    tags = ["asan"],
    deps = ["//tests/harness"],
)

runnel_test(
    name = "random_graph_test",
    size = "medium",
    srcs = ["random_graph_test.cc"],
    tags = ["asan"],
    deps = [
        "//tests/fixtures",
        "//tests/harness",
    ],
)

runnel_test(
    name = "changing_shapes_test",
    size = "medium",
    srcs = ["changing_shapes_test.cc"],
    tags = ["asan"],
    deps = [
        "//tests/fixtures",
        "//tests/harness",
    ],
)
