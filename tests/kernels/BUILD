load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "kernels_test",
    srcs = glob(["*.cc"]),
    deps = [
        "//tests/fixtures",
        "//tests/harness",
    ],
)
