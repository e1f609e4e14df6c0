load("//tools:rules.bzl", "runnel_library")

config_setting(
    name = "present",
    constraint_values = ["@platforms//cpu:x86_64"],
)

config_setting(
    name = "absent",
    constraint_values = ["@platforms//cpu:x86_64"],
    define_values = {"runnel_onednn": "off"},
)

runnel_library(
    name = "dnnl",
    srcs = select({
        ":absent": ["absent.cc"],
        ":present": [
            "library.cc",
            "library.h",
            "permission.cc",
            "permission.h",
            "primitives.cc",
            "stream.cc",
            "stream.h",
        ],
        "//conditions:default": ["absent.cc"],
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
        ":present": ["@runnel_deps//:dnnl_headers"],
        "//conditions:default": [],
    }),
    precompiled = "kernels",
    visibility = ["//kernels/dense:__pkg__"],
    deps = [
        "//kernels/dense:problems",
        "//kernels/nn",
    ],
)
