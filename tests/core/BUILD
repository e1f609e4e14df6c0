load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "core_test",
    size = "medium",
    srcs = glob(
        ["*.cc"],
        exclude = ["cpu_*_test.cc"],
    ) + select({
        "@platforms//cpu:aarch64": ["cpu_arm_test.cc"],
        "@platforms//cpu:x86_64": ["cpu_x86_test.cc"],
    }),
    tags = [
        "asan",
        "tsan",
    ],
    deps = [
        "//core",
        "//core:cpu",
        "//core:files",
        "//core:threads",
    ],
)
