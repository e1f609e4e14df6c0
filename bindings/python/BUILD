# The native part of the Python package. hatch_build.py puts it into a wheel, beside //:dist.

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:rules.bzl", "runnel_binary")

# With --define=runnel_python=3.10 or 3.11, the module is for that Python alone.
OLDER = [
    "3_10",
    "3_11",
]

[
    config_setting(
        name = "python" + version,
        define_values = {"runnel_python": version.replace("_", ".")},
    )
    for version in OLDER
]

cc_library(
    name = "nanobind",
    srcs = ["@runnel_python//:nanobind_source"],
    copts = [
        "-fno-strict-aliasing",
        "-fvisibility=hidden",
    ],
    defines = ["NB_DOMAIN=runnel"] + select(
        {":python" + version: [] for version in OLDER} |
        {"//conditions:default": ["Py_LIMITED_API=0x030C0000"]},
    ),
    deps = ["@runnel_python//:nanobind"] + select(
        {":python" + version: ["@runnel_python%s//:headers" % version] for version in OLDER} |
        {"//conditions:default": ["@runnel_python//:headers"]},
    ),
)

runnel_binary(
    name = "module.so",
    srcs = glob([
        "*.cc",
        "*.h",
    ]) + ["//package:librunnel.so.2"],
    linkopts = ["-Wl,--strip-all"],
    linkshared = True,
    deps = [
        ":nanobind",
        "//include:headers",
        "@runnel_python//:numpy",
    ],
)

# Laid out as in the wheel. Like the package, the module runs with a C++ library as old as RHEL 8's.
genrule(
    name = "native_files",
    srcs = [
        ":module.so",
        "//:baseline",
        "@runnel_python//:nanobind_licenses",
    ],
    outs = [
        "wheel/_native.so",
        "wheel/lib/librunnel_python_cxx.so.1",
        "wheel/share/licenses/nanobind/LICENSE",
    ],
    cmd = """
export LC_ALL=C AR=$(AR) CC=$(CC) NM=$(NM) PATCHELF=$(execpath @runnel_patchelf//:bin/patchelf)
set -- $(OUTS)
install $(execpath :module.so) $$1
$$PATCHELF --set-rpath '$$ORIGIN/lib' $$1
$(execpath //package:backport.sh) $$(realpath $(execpaths //:baseline) | head -n 1) $$2 $$1
cat $(execpaths @runnel_python//:nanobind_licenses) >$$3
""",
    tags = ["manual"],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
    tools = [
        "//package:backport.sh",
        "@runnel_patchelf//:bin/patchelf",
    ],
)
