"""Compiles each file by itself, since a joined build hides a missing include."""

load(":sources.bzl", "clang_flags", "own_files")

def _alone_impl(target, ctx):
    if CcInfo not in target:
        return []
    context = target[CcInfo].compilation_context
    files = own_files(ctx)
    headers = [file for file in files if file.extension == "h"]
    names = [file.basename for file in files]
    stamps = []
    for file in files:
        # A source includes its own header first, and so tries that.
        if file.extension == "h" and file.basename[:-1] + "cc" in names:
            continue
        stamp = ctx.actions.declare_file("%s.alone/%s.ok" % (target.label.name, file.path))
        ctx.actions.run_shell(
            inputs = depset([file] + headers, transitive = [context.headers]),
            outputs = [stamp],
            arguments = [stamp.path] + clang_flags(context) + [file.path],
            # The libraries' templates are most of the text, and few of them are used.
            command = 'clang++ -fsyntax-only -w -fdelayed-template-parsing "${@:2}" && touch "$1"',
            mnemonic = "CompileAlone",
            progress_message = "Compiling %s alone" % file.path,
            use_default_shell_env = True,
        )
        stamps.append(stamp)
    return [OutputGroupInfo(alone = depset(stamps))]

alone = aspect(implementation = _alone_impl)
