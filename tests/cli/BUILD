load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "cli_test",
    srcs = ["cli_test.cc"],
    data = [
        "//:runnel",
        "//docs:ops.md",
        "//examples:digits",
        "//examples:embed",
        "//tools:list_ops.sh",
    ],
    deps = [
        "//tests/fixtures",
        "//tests/harness",
        "@runnel_deps//:json",
    ],
)
