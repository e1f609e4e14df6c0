load("//tools:rules.bzl", "runnel_library")

# The public headers. Link //:library for their definitions.
runnel_library(
    name = "headers",
    hdrs = glob(["runnel/*.h"]),
    includes = ["."],
    visibility = ["//:__subpackages__"],
)

# The part of them that the layers below the API share.
runnel_library(
    name = "types",
    hdrs = [
        "runnel/dtype.h",
        "runnel/export.h",
        "runnel/host_pool.h",
    ],
    includes = ["."],
    visibility = ["//core:__pkg__"],
)

filegroup(
    name = "files",
    srcs = glob(["runnel/*.h"]),
    visibility = ["//:__pkg__"],
)
