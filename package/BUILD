# The shared libraries, and what //:dist puts around them.

load("//tools:rules.bzl", "runnel_binary")

package(default_visibility = ["//:__subpackages__"])

exports_files(glob(["*.sh"]))

filegroup(
    name = "recipes",
    srcs = glob([
        "*.cmake",
        "*.pc",
    ]),
)

[
    runnel_binary(
        name = name,
        testonly = "testing" in name,
        srcs = srcs,
        data = [":librunnel_c.so.2"] if "tensorflow" in name else [],
        linkopts = [
            "-Wl,-soname," + name,
            "-Wl,--version-script=$(location %s)" % symbols,
            "-Wl,--gc-sections",
            "-Wl,--icf=all",
            "-Wl,-z,defs",
            # Workers and thread-local data may outlive a dlclose().
            "-Wl,-z,nodelete",
        ],
        linkshared = True,
        deps = deps + [symbols],
    )
    for name, symbols, srcs, deps in [
        (
            "librunnel.so.2",
            "runnel.lds",
            [],
            ["//:library"],
        ),
        (
            "libtensorflow.so.2",
            "tensorflow.lds",
            [],
            ["//bindings/c/forwarder"],
        ),
        (
            "librunnel_c.so.2",
            "tensorflow.lds",
            [],
            ["//bindings/c"],
        ),
        (
            "librunnel_testing.so.2",
            "testing.lds",
            [":librunnel.so.2"],
            ["//tests/harness:objects"],
        ),
    ]
]
