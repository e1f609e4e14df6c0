load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "tensor_file_test",
    size = "medium",
    srcs = [
        "deviation_test.cc",
        "table_test.cc",
        "tensor_file_test.cc",
    ],
    tags = ["asan"],
    deps = [
        "//tensor_io",
        "//tests/fixtures",
        "//tests/harness",
    ],
)
