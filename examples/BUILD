load("//tools:rules.bzl", "runnel_binary", "runnel_test")

package(default_visibility = ["//:__subpackages__"])

filegroup(
    name = "digits",
    srcs = glob(
        ["digits/**"],
        exclude = ["digits/*.py"],
    ),
)

filegroup(
    name = "sources",
    srcs = glob(
        ["*"],
        exclude = ["BUILD"],
    ),
)

runnel_binary(
    name = "embed",
    srcs = ["embed.cc"],
    data = [":digits"],
    deps = ["//:library"],
)

runnel_binary(
    name = "hot_reload",
    srcs = ["hot_reload.cc"],
    data = [":digits"],
    deps = ["//:library"],
)

# The same program with the basic ops alone.
runnel_binary(
    name = "embed_on_base",
    srcs = ["embed.cc"],
    data = [":digits"],
    deps = ["//:base"],
)

runnel_test(
    name = "model_test",
    srcs = ["model_test.cc"],
    data = [":digits"],
    deps = ["//tests/harness"],
)

runnel_test(
    name = "custom_op_test",
    srcs = ["custom_op_test.cc"],
    deps = ["//tests/harness"],
)

runnel_binary(
    name = "balance",
    srcs = ["balance.cc"],
    data = [":digits"],
    deps = [
        "//:library",
        "//batch:loader",
        "//batch:mpi",
    ],
)

exports_files(["Digits.java"])
