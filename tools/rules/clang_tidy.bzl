"""Runs clang-tidy as Bazel actions, so that an unchanged target is not checked twice."""

load(":sources.bzl", "clang_flags", "own_files")

def _clang_tidy_impl(target, ctx):
    if CcInfo not in target:
        return []
    context = target[CcInfo].compilation_context
    files = own_files(ctx)

    # Headers are checked through the sources that include them.
    sources = [file.path for file in files if file.extension == "cc"]
    if not sources:
        return []
    report = ctx.actions.declare_file(target.label.name + ".tidy.txt")
    ctx.actions.run(
        executable = ctx.file._script,
        inputs = depset(files + [ctx.file._config], transitive = [context.headers]),
        outputs = [report],
        arguments = [report.path, ctx.file._config.path] + sources + ["--"] + clang_flags(context),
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
