load("//tools:rules.bzl", "runnel_binary", "runnel_test")

package(default_visibility = ["//tests:__subpackages__"])

filegroup(
    name = "digits",
    srcs = glob(
        ["digits/**"],
        exclude = ["digits/train.py"],
    ),
)

runnel_binary(
    name = "embed",
    srcs = ["embed.cc"],
    data = [":digits"],
    deps = ["//:library"],
)

runnel_test(
    name = "model_test",
    srcs = ["model_test.cc"],
    data = [":digits"],
    deps = ["//tests/harness"],
)
