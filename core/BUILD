load("//tools:rules.bzl", "runnel_library", "runnel_precompiled")

package(default_visibility = [
    "//allocator:__pkg__",
    "//bench:__pkg__",
    "//bindings:__subpackages__",
    "//cli:__subpackages__",
    "//formats:__subpackages__",
    "//kernels:__subpackages__",
    "//runtime:__subpackages__",
    "//tensor_io:__pkg__",
    "//tests:__subpackages__",
])

runnel_precompiled()

runnel_library(
    name = "status",
    srcs = ["status.cc"],
    hdrs = ["status.h"],
    precompiled = "core",
    deps = ["@runnel_deps//:absl"],
)

# Types, shapes and tensors, which nearly every file reads.
runnel_library(
    name = "core",
    srcs = [
        "dtype.cc",
        "shape.cc",
        "value.cc",
    ],
    hdrs = [
        "allocator.h",
        "dtype.h",
        "limits.h",
        "shape.h",
        "value.h",
    ],
    implementation_deps = [":files"],
    precompiled = "core",
    deps = [
        ":status",
        "//include:types",
    ],
)

runnel_library(
    name = "cpu",
    srcs = ["cpu.cc"] + select({
        "@platforms//cpu:aarch64": ["cpu_arm.cc"],
        "@platforms//cpu:x86_64": ["cpu_x86.cc"],
    }),
    hdrs = [
        "cpu.h",
        "cpu_arm.h",
        "cpu_x86.h",
    ],
    implementation_deps = [":core"],
    precompiled = "core",
)

runnel_library(
    name = "files",
    srcs = [
        "durable_file.cc",
        "file_access.cc",
        "file_system.cc",
        "mapped_file.cc",
        "pages.cc",
    ],
    hdrs = [
        "durable_file.h",
        "file_access.h",
        "file_system.h",
        "mapped_file.h",
        "pages.h",
    ],
    precompiled = "core",
    deps = [":status"],
)

runnel_library(
    name = "threads",
    srcs = [
        "bell.cc",
        "fair_shared_mutex.cc",
        "fork_watch.cc",
        "thread_pool.cc",
        "work_board.cc",
        "work_board.h",
    ],
    hdrs = [
        "bell.h",
        "fair_shared_mutex.h",
        "fork_watch.h",
        "observer.h",
        "shelf.h",
        "thread_pool.h",
    ],
    implementation_deps = [":cpu"],
    linkopts = ["-pthread"],
    precompiled = "core",
    deps = [
        "//include:runtime",
        "@runnel_deps//:absl",
    ],
)

runnel_library(
    name = "utf8",
    srcs = ["utf8.cc"],
    hdrs = ["utf8.h"],
    precompiled = "core",
)
