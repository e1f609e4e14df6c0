load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "import_test",
    size = "medium",
    srcs = glob(["*.cc"]),
    tags = ["asan"],
    deps = [
        "//tests/fixtures",
        "//tests/harness",
    ],
)
