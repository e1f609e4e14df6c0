load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "answers_test",
    srcs = ["answers_test.cc"],
    tags = ["asan"],
    target_compatible_with = ["@platforms//cpu:x86_64"],
    deps = ["//tests/harness"],
)

# It forks beside other threads, which no sanitizer allows.
runnel_test(
    name = "process_test",
    size = "medium",
    srcs = ["process_test.cc"],
    target_compatible_with = ["@platforms//cpu:x86_64"],
    deps = ["//tests/harness"],
)

runnel_test(
    name = "isa_cap_test",
    srcs = ["isa_cap_test.cc"],
    env = {"RUNNEL_MAX_ISA": "sse4.2"},
    target_compatible_with = ["@platforms//cpu:x86_64"],
    deps = [
        "//tests/harness",
        "@runnel_deps//:dnnl",
    ],
)
