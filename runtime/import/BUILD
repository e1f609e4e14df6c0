load("//tools:rules.bzl", "runnel_library")

package(default_visibility = [
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

runnel_library(
    name = "model",
    hdrs = ["model.h"],
    deps = [
        "//include:headers",
        "//kernels:op",
    ],
)

runnel_library(
    name = "import",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["model.h"],
    ),
    hdrs = ["model.h"],
    deps = [
        ":model",
        "//proto:graph",
        "//proto:saved_model",
        "//proto:tensor",
    ],
)
