load("//tools:rules.bzl", "runnel_binary")

runnel_binary(
    name = "micro",
    testonly = True,
    srcs = ["micro.cc"],
    deps = [
        "//core",
        "//tests/harness",
        "@runnel_deps//:benchmark",
    ],
)
