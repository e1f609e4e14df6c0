load("@rules_cc//cc:defs.bzl", "cc_test")

# compare.sh runs the same program on TensorFlow. Both tests use the released labels, so that those
# stay working.
cc_test(
    name = "c_api_test",
    size = "small",
    srcs = ["c_api_test.c"],
    copts = [
        "-Wall",
        "-Wextra",
        "-Werror",
    ],
    data = [
        "//examples:digits",
        "//tests/fixtures:files",
    ],
    linkopts = ["-pthread"],
    tags = ["asan"],
    deps = ["//capi"],
)

sh_test(
    name = "java_test",
    size = "small",
    srcs = ["java_test.sh"],
    data = [
        "Checks.java",
        "//examples:Digits.java",
        "//examples:digits",
        "//java:jar",
        "//package:libtensorflow.so.2",
        "//tests/fixtures:files",
        "@runnel_deps//:bin/java",
    ],
)
