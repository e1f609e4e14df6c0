load("//tools:rules.bzl", "runnel_library", "runnel_test")

# For Runnel's tests and for yours: #include <runnel/testing.h>.
runnel_library(
    name = "harness",
    testonly = True,
    visibility = ["//visibility:public"],
    deps = [
        ":objects",
        "//:library",
    ],
)

# The package links these to librunnel.so instead.
runnel_library(
    name = "objects",
    testonly = True,
    srcs = [
        "graph.cc",
        "matchers.cc",
        "tensors.cc",
    ],
    copts = [
        "-O1",
        "-fvisibility=default",
    ],
    visibility = ["//package:__pkg__"],
    deps = [
        "//include:testing",
        "//tensor_io:basics",
        "@runnel_deps//:gtest",
    ],
    alwayslink = True,
)

runnel_test(
    name = "harness_test",
    srcs = ["harness_test.cc"],
    deps = [":harness"],
)
