"""C++ rules with the project's compiler settings."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load(":precompiled_header.bzl", "precompiled_header")

_COPTS = [
    "-std=c++20",
    "-fPIC",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    "-fno-math-errno",
    "-Wall",
    "-Wextra",
    "-Werror",
    # Designated initialisers leave the other fields at their defaults on purpose.
    "-Wno-missing-field-initializers",
    # Sizes are signed throughout, and are compared with the standard containers' size().
    "-Wno-sign-compare",
    # GCC 12 reports these inside the standard library and Abseil where nothing is wrong.
    "-Wno-maybe-uninitialized",
    "-Wno-restrict",
    # Abseil turns this off for itself with a pragma, which a precompiled header forgets.
    "-Wno-array-bounds",
] + select({
    "@platforms//cpu:x86_64": ["-march=x86-64-v2"],
    # As on x86-64, so that the two round alike outside the leaf loops.
    "@platforms//cpu:aarch64": ["-ffp-contract=off", "-fsigned-char", "-Wno-psabi"],
})

# Test bodies are mostly matcher templates, which take four times as long to compile optimised.
UNOPTIMIZED = ["-O0", "-U_FORTIFY_SOURCE"]

# For code that runs once for a model or a shape. Its precompiled header needs the same.
SMALL = ["-Os"]

# What most files include, directly or not.
_PRECOMPILED = [
    "<%s>" % name
    for name in """
        algorithm array atomic bit chrono cmath complex cstring filesystem functional list map memory
        mutex numeric optional random set span string thread vector
        absl/container/flat_hash_map.h absl/container/flat_hash_set.h absl/container/inlined_vector.h
        absl/functional/function_ref.h absl/status/statusor.h absl/strings/str_cat.h
        absl/strings/str_format.h absl/strings/str_join.h absl/strings/str_split.h
    """.replace("\n", " ").split(" ")
    if name
]

def runnel_precompiled(headers = [], copts = [], deps = [], **attributes):
    """The package's target "precompiled": the usual standard and Abseil headers, and `headers`."""
    precompiled_header(
        name = "precompiled",
        headers = _PRECOMPILED + ['"%s"' % header for header in headers],
        copts = _COPTS + copts,
        deps = deps + ["@runnel_deps//:absl"],
        visibility = ["//:__subpackages__"],
        **attributes
    )

def _flags(precompiled):
    return _COPTS + (["-fpch-deps", "-include" + precompiled + "/precompiled.h"] if precompiled else [])

def _targets(precompiled):
    return ["//%s:precompiled" % precompiled] if precompiled else []

# In each of these, `precompiled` is the package whose precompiled header the sources start with.
# `tools/lint --no-precompiled` reads them without it, and so finds a missing #include.

def runnel_library(name, copts = [], precompiled = None, implementation_deps = [], **attributes):
    # A dependent is compiled again whenever a header is added to anything among `deps`, so those are
    # only what the library's own headers include.
    cc_library(
        name = name,
        copts = _flags(precompiled) + copts,
        implementation_deps = implementation_deps + _targets(precompiled),
        **attributes
    )

def runnel_binary(name, copts = [], precompiled = None, deps = [], **attributes):
    cc_binary(
        name = name,
        copts = _flags(precompiled) + copts,
        deps = deps + _targets(precompiled),
        **attributes
    )

def runnel_test(name, deps = [], size = "small", **attributes):
    cc_test(
        name = name,
        copts = _flags("tests") + UNOPTIMIZED,
        deps = deps + _targets("tests") + ["@runnel_deps//:gtest_main"],
        size = size,
        **attributes
    )
