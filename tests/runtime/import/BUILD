load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "import_test",
    srcs = glob(["*.cc"]),
    deps = [
        "//tests/fixtures",
        "//tests/harness",
    ],
)
