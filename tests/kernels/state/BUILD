load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "state_test",
    srcs = glob(["*.cc"]),
    deps = [
        "//formats/checkpoint",
        "//proto:checkpoint",
        "//tests/fixtures",
        "//tests/harness",
        "@runnel_deps//:snappy",
    ],
)
