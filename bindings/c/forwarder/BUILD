load("//tools:rules.bzl", "runnel_library")

genrule(
    name = "functions",
    srcs = ["//bindings/c:include/runnel/c_api.h"],
    outs = ["functions.inc"],
    cmd = r"grep -v '^ *//' $< | grep -oE '\bTFE?_\w+\(' | sort -u | sed -E 's/(.*)\(/FUNCTION(\1)/' >$@",
)

runnel_library(
    name = "forwarder",
    srcs = [
        "forwarder.cc",
        ":functions",
    ],
    linkopts = ["-ldl"],
    visibility = ["//package:__pkg__"],
    deps = ["//bindings/c:headers"],
    alwayslink = True,
)
