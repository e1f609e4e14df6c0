load("//tools:rules.bzl", "runnel_test")

SINGLE_THREADED = [
    "pass_through_test.cc",
    "plan_cache_test.cc",
]

runnel_test(
    name = "exec_test",
    size = "medium",
    srcs = glob(
        ["*.cc"],
        exclude = SINGLE_THREADED,
    ),
    tags = [
        "asan",
        "tsan",
    ],
    deps = [
        "//allocator",
        "//runtime/exec",
        "//tests/fixtures",
        "//tests/harness",
    ],
)

runnel_test(
    name = "reuse_test",
    srcs = SINGLE_THREADED,
    tags = ["asan"],
    deps = [
        "//allocator",
        "//runtime",
        "//runtime/exec",
        "//tests/fixtures",
        "//tests/harness",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["*_test.cc"]),
    visibility = ["//tests/oracle:__pkg__"],
)
