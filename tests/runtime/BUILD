load("//tools:rules.bzl", "runnel_test")

runnel_test(
    name = "runtime_test",
    size = "medium",
    srcs = [
        "aliasing_test.cc",
        "custom_op_test.cc",
        "file_access_test.cc",
        "guest_test.cc",
        "save_test.cc",
    ],
    tags = [
        "asan",
        "tsan",
    ],
    deps = [
        "//runtime",
        "//tests/fixtures",
        "//tests/harness",
    ],
)

runnel_test(
    name = "service_test",
    size = "medium",
    srcs = [
        "async_test.cc",
        "batcher_test.cc",
        "live_updates_test.cc",
        "memory_limit_test.cc",
        "model_files_test.cc",
        "warm_up_test.cc",
    ],
    tags = [
        "asan",
        "tsan",
    ],
    deps = [
        "//runtime",
        "//tests/fixtures",
        "//tests/harness",
    ],
)

runnel_test(
    name = "stablehlo_test",
    srcs = ["stablehlo_test.cc"],
    tags = ["asan"],
    deps = ["//tests/oracle:cases"],
)

# These count allocations and locks, fork and cap the address space, none of which a sanitizer allows.
runnel_test(
    name = "process_test",
    size = "medium",
    srcs = [
        "limits_test.cc",
        "process_test.cc",
    ],
    data = [
        "//examples:digits",
        "//package:libtensorflow.so.2",
    ],
    deps = [
        "//tests/fixtures",
        "//tests/harness",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["*_test.cc"]),
    visibility = ["//tests/oracle:__pkg__"],
)
