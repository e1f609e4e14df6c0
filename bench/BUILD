load("//tools:rules.bzl", "runnel_binary")

runnel_binary(
    name = "micro",
    testonly = True,
    srcs = ["micro.cc"],
    target_compatible_with = ["@platforms//cpu:x86_64"],
    deps = [
        "//core:cpu",
        "//core:threads",
        "//tests/harness",
        "@runnel_deps//:benchmark",
    ],
)

runnel_binary(
    name = "contention",
    testonly = True,
    srcs = ["contention.cc"],
    deps = [
        "//tests/fixtures",
        "@runnel_deps//:absl",
    ],
)

runnel_binary(
    name = "cores",
    srcs = ["cores.cc"],
    deps = [
        "//:library",
        "//core:threads",
    ],
)

runnel_binary(
    name = "soak",
    testonly = True,
    srcs = ["soak.cc"],
    deps = [
        "//tests/fixtures",
        "@runnel_deps//:absl",
    ],
)
