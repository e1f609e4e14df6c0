load("//tools:rules.bzl", "runnel_library")

package(default_visibility = [
    "//allocator:__pkg__",
    "//bench:__pkg__",
    "//cli:__subpackages__",
    "//kernels:__subpackages__",
    "//runtime:__subpackages__",
    "//tensor_io:__pkg__",
    "//tests:__subpackages__",
])

runnel_library(
    name = "core",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    deps = [
        "//include:types",
        "@runnel_deps//:absl",
    ],
)
