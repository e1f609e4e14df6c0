load("//tools:rules.bzl", "runnel_library")

package(default_visibility = [
    "//capi:__pkg__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

runnel_library(
    name = "model",
    srcs = ["constant.cc"],
    hdrs = [
        "constant.h",
        "model.h",
    ],
    deps = [
        "//include:headers",
        "//kernels:op",
        "//kernels/dense",
    ],
)

runnel_library(
    name = "import",
    srcs = glob(
        ["*.cc"],
        exclude = ["constant.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":model",
        "//proto:graph",
        "//proto:saved_model",
        "//proto:tensor",
    ],
)
