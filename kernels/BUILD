load("//tools:rules.bzl", "runnel_library", "runnel_precompiled")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

runnel_precompiled(
    headers = ["kernels/op.h"],
    deps = [":op"],
)

runnel_library(
    name = "attr",
    srcs = [
        "attr.cc",
        "tensor_type.cc",
    ],
    hdrs = [
        "attr.h",
        "tensor_type.h",
    ],
    implementation_deps = [":narrow_panels"],
    precompiled = "core",
    deps = ["//core"],
)

runnel_library(
    name = "narrow_panels",
    hdrs = ["narrow_panels.h"],
    deps = ["//core"],
)

# The op contract.
runnel_library(
    name = "op",
    srcs = [
        "call.cc",
        "expansion.cc",
        "op.cc",
    ],
    hdrs = [
        "call.h",
        "expansion.h",
        "op.h",
    ],
    implementation_deps = [
        ":environment",
        ":signature",
    ],
    precompiled = "core",
    deps = [":attr"],
)

runnel_library(
    name = "environment",
    srcs = ["environment.cc"],
    hdrs = ["environment.h"],
    precompiled = "core",
    deps = [
        "//core",
        "//core:files",
        "//core:threads",
    ],
)

runnel_library(
    name = "held_weights",
    srcs = ["held_weights.cc"],
    hdrs = ["held_weights.h"],
    precompiled = "core",
    deps = [":attr"],
)

runnel_library(
    name = "signature",
    srcs = ["signature.cc"],
    hdrs = ["signature.h"],
    precompiled = "core",
    deps = [":attr"],
)

runnel_library(
    name = "registry",
    srcs = ["registry.cc"],
    hdrs = ["registry.h"],
    implementation_deps = [
        "//kernels/array",
        "//kernels/dense",
        "//kernels/list",
        "//kernels/math",
        "//kernels/nn",
        "//kernels/random",
        "//kernels/state",
    ],
    precompiled = "kernels",
    deps = [
        ":op",
        ":signature",
    ],
)
