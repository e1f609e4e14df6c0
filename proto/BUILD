load("//tools:rules.bzl", "runnel_library")

package(default_visibility = [
    "//bindings/c:__pkg__",
    "//formats:__subpackages__",
    "//kernels/text:__pkg__",
    "//runtime/import:__pkg__",
    "//tests:__subpackages__",
])

# Each file's imports.
PROTOS = {
    "checkpoint": ["tensor"],
    "config": [],
    "example": [],
    "graph": ["tensor"],
    "object_graph": ["tensor"],
    "saved_model": [
        "graph",
        "object_graph",
        "tensor",
    ],
    "tensor": [],
}

genrule(
    name = "generate",
    srcs = [name + ".proto" for name in PROTOS],
    outs = [name + suffix for name in PROTOS for suffix in (".pb.h", ".pb.cc")],
    cmd = "$(execpath @runnel_deps//:bin/protoc) --proto_path=$$(dirname $(execpath tensor.proto))/.." +
          " --cpp_out=$(RULEDIR)/.. " + " ".join(["proto/%s.proto" % name for name in PROTOS]),
    tools = ["@runnel_deps//:bin/protoc"],
)

[
    runnel_library(
        name = name,
        srcs = [name + ".pb.cc"],
        hdrs = [name + ".pb.h"],
        # Parsing is driven by tables in the protobuf library, so this code need only be small.
        copts = [
            "-Os",
            "-w",
        ],
        deps = [":" + other for other in imports] + ["@runnel_deps//:protobuf"],
    )
    for name, imports in PROTOS.items()
]
