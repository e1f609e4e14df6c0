load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "tensor_file_test",
    srcs = ["tensor_file_test.cc"],
    deps = [
        "//tensor_io",
        "//tests/fixtures",
        "//tests/harness",
    ],
)
