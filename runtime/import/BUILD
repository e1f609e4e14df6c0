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
