"""Runs clang-tidy as Bazel actions, so that an unchanged file is not checked twice."""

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
    files = getattr(ctx.rule.files, "srcs", [])
    reports = []

    # Headers are checked through the sources that include them.
    for source in [file for file in files if file.is_source and file.extension == "cc"]:
        report = ctx.actions.declare_file("%s.tidy/%s.txt" % (target.label.name, source.path))
        ctx.actions.run_shell(
            inputs = depset(files + [ctx.file._config], transitive = [context.headers]),
            outputs = [report],
            command = 'clang-tidy "$@" >{0} 2>&1 || {{ cat {0}; exit 1; }}'.format(report.path),
            arguments = [
                "--quiet",
                "--config-file=" + ctx.file._config.path,
                source.path,
                "--",
            ] + _flags(context),
            mnemonic = "ClangTidy",
            progress_message = "clang-tidy " + source.short_path,
            use_default_shell_env = True,
        )
        reports.append(report)
    return [OutputGroupInfo(clang_tidy = depset(reports))]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)
