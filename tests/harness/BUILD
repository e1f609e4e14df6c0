load("//tools:rules.bzl", "runnel_library", "runnel_test")

# For Runnel's tests and for yours: #include <runnel/testing.h>.
runnel_library(
    name = "harness",
    testonly = True,
    srcs = [
        "graph.cc",
        "matchers.cc",
        "tensors.cc",
    ],
    copts = ["-O1"],
    visibility = ["//visibility:public"],
    deps = [
        "//:library",
        "//include:headers",
        "//tensor_io:basics",
        "@runnel_deps//:gtest",
    ],
)

runnel_test(
    name = "harness_test",
    srcs = ["harness_test.cc"],
    deps = [":harness"],
)
