load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "cli_test",
    size = "medium",
    srcs = [
        "cli_test.cc",
        "compare_test.cc",
        "data_test.cc",
        "inputs_test.cc",
        "shell.h",
    ],
    data = [
        "//:runnel",
        "//:runnel-mpi",
        "//docs:ops.md",
        "//examples:digits",
        "//examples:embed",
        "//tools:list_ops.sh",
        "@runnel_mpi//:bin/mpirun",
    ],
    deps = [
        "//tests/fixtures",
        "//tests/harness",
        "@runnel_deps//:json",
    ],
)
