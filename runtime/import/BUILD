load("//tools:rules.bzl", "SMALL", "runnel_library", "runnel_precompiled")

package(default_visibility = [
    "//bindings/c:__pkg__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

runnel_precompiled(
    copts = SMALL,
    headers = [
        "kernels/op.h",
        "proto/saved_model.pb.h",
    ],
    deps = [
        "//kernels:op",
        "//proto:saved_model",
    ],
)

runnel_library(
    name = "model",
    srcs = ["constant.cc"],
    hdrs = [
        "call_module.h",
        "constant.h",
        "model.h",
    ],
    implementation_deps = ["//kernels:held_weights"],
    precompiled = "kernels",
    deps = [
        "//core:files",
        "//include:headers",
        "//kernels:op",
    ],
)

runnel_library(
    name = "import",
    srcs = glob(
        ["*.cc"],
        exclude = ["constant.cc"],
    ),
    hdrs = glob(["*.h"]),
    copts = SMALL,
    precompiled = "runtime/import",
    deps = [
        ":model",
        "//core:files",
        "//formats:tensor_decoder",
        "//formats/checkpoint",
        "//proto:graph",
        "//proto:saved_model",
        "//proto:tensor",
    ],
)
