workspace(name = "runnel")

# Bazel's built-in rules load rules_cc; this stand-in re-exports the native rules.
local_repository(
    name = "rules_cc",
    path = "third_party/stubs/rules_cc",
)

load("//third_party:dependencies.bzl", "runnel_dependencies")

runnel_dependencies()

register_toolchains("//third_party/toolchain:all")
