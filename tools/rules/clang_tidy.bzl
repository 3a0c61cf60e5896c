"""Runs clang-tidy as Bazel actions, so that an unchanged target is not checked twice."""

load(":joined.bzl", "JoinedInfo")

def _flags(context):
    flags = ["-xc++", "-std=c++20"]
    flags += ["-D" + define for define in context.defines.to_list()]
    flags += ["-iquote" + folder for folder in context.quote_includes.to_list()]
    flags += ["-isystem" + folder for folder in context.system_includes.to_list()]
    return flags

def _clang_tidy_impl(target, ctx):
    if CcInfo not in target:
        return []
    context = target[CcInfo].compilation_context
    files = list(getattr(ctx.rule.files, "srcs", []))
    for source in getattr(ctx.rule.attr, "srcs", []):
        if JoinedInfo in source:
            files += source[JoinedInfo].sources

    # Headers are checked through the sources that include them.
    sources = [file.path for file in files if file.is_source and file.extension == "cc"]
    if not sources:
        return []
    report = ctx.actions.declare_file(target.label.name + ".tidy.txt")
    ctx.actions.run(
        executable = ctx.file._script,
        inputs = depset(files + [ctx.file._config], transitive = [context.headers]),
        outputs = [report],
        arguments = [report.path, ctx.file._config.path] + sources + ["--"] + _flags(context),
        mnemonic = "ClangTidy",
        progress_message = "clang-tidy %s" % target.label,
        use_default_shell_env = True,
    )
    return [OutputGroupInfo(clang_tidy = depset([report]))]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
        "_script": attr.label(default = ":clang_tidy.sh", allow_single_file = True),
    },
)
