"""C++ rules with the project's compiler settings."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_COPTS = [
    "-std=c++20",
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
]

def runnel_library(name, copts = [], **attributes):
    cc_library(name = name, copts = _COPTS + copts, **attributes)

def runnel_binary(name, copts = [], **attributes):
    cc_binary(name = name, copts = _COPTS + copts, **attributes)

def runnel_test(name, deps = [], size = "small", **attributes):
    # Test bodies are mostly matcher templates, which take four times as long to compile optimised.
    cc_test(
        name = name,
        copts = _COPTS + ["-O0", "-U_FORTIFY_SOURCE"],
        deps = deps + ["@runnel_deps//:gtest_main"],
        size = size,
        **attributes
    )
