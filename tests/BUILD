load("//tools:rules.bzl", "UNOPTIMIZED", "runnel_precompiled")

runnel_precompiled(
    testonly = True,
    copts = UNOPTIMIZED,
    headers = ["runnel/testing.h"],
    deps = ["//include:testing"],
)
