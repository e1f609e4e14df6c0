load("//tools:rules.bzl", "runnel_library")

config_setting(
    name = "absent",
    define_values = {"runnel_onednn": "off"},
)

runnel_library(
    name = "dnnl",
    srcs = select({
        ":absent": ["absent.cc"],
        "//conditions:default": [
            "permission.cc",
            "permission.h",
            "primitives.cc",
            "stream.cc",
            "stream.h",
        ],
    }),
    hdrs = ["primitives.h"],
    implementation_deps = [
        "//core:cpu",
        "//core:threads",
        "//kernels:environment",
        "//kernels/math:vectorized",
        "//kernels/simd",
    ] + select({
        ":absent": [],
        "//conditions:default": ["@runnel_deps//:dnnl"],
    }),
    precompiled = "kernels",
    visibility = ["//kernels/dense:__pkg__"],
    deps = [
        "//kernels/dense:problems",
        "//kernels/nn",
    ],
)
