"""A precompiled header, which Bazel's C++ rules lack.

Parsing is four fifths of what a small file costs: absl/status/status.h alone takes 3 s. GCC falls
back on the plain header wherever a file's flags differ from those that it was precompiled with.
"""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@runnel_cc//:defs.bzl", "cc")

def _precompiled_header(ctx):
    header = ctx.actions.declare_file(ctx.label.name + ".h")
    compiled = ctx.actions.declare_file(ctx.label.name + ".h.gch")
    ctx.actions.write(header, "".join(["#include %s\n" % name for name in ctx.attr.headers]))

    toolchain = find_cpp_toolchain(ctx)
    features = cc.common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    used = cc.common.merge_compilation_contexts(
        compilation_contexts = [dep[cc.Info].compilation_context for dep in ctx.attr.deps],
    )

    # With -MD the result records what it includes, which -fpch-deps passes on to Bazel.
    flags = ["-MD", "-MF", "/dev/null", "-x", "c++-header"]
    variables = cc.common.create_compile_variables(
        cc_toolchain = toolchain,
        feature_configuration = features,
        source_file = header.path,
        output_file = compiled.path,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts + flags,
        include_directories = used.includes,
        quote_include_directories = used.quote_includes,
        system_include_directories = used.system_includes,
        preprocessor_defines = used.defines,
    )
    action = {"action_name": ACTION_NAMES.cpp_compile, "feature_configuration": features}
    ctx.actions.run(
        executable = cc.common.get_tool_for_action(**action),
        arguments = cc.common.get_memory_inefficient_command_line(variables = variables, **action),
        env = cc.common.get_environment_variables(variables = variables, **action),
        use_default_shell_env = True,
        inputs = depset([header], transitive = [used.headers, toolchain.all_files]),
        outputs = [compiled],
        mnemonic = "CppPrecompile",
        progress_message = "Precompiling %{label}",
    )
    own = cc.common.create_compilation_context(headers = depset([header, compiled]))
    merged = cc.common.merge_compilation_contexts(compilation_contexts = [own, used])
    return [cc.Info(compilation_context = merged)]

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = {
        "copts": attr.string_list(),
        "deps": attr.label_list(providers = [cc.Info]),
        "headers": attr.string_list(doc = "As after #include, with the brackets or quotes."),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
