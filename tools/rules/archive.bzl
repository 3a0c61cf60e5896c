"""Makes a C++ target fit for use outside Bazel."""

def _archive_impl(ctx):
    library = ctx.attr.library[CcInfo]
    objects = [
        file
        for linker_input in library.linking_context.linker_inputs.to_list()
        for part in linker_input.libraries
        for file in part.pic_objects
    ]
    archive = ctx.actions.declare_file("lib%s.a" % ctx.label.name)
    ctx.actions.run_shell(
        inputs = objects,
        outputs = [archive],
        arguments = [archive.path] + [file.path for file in objects],
        command = 'ar qcsD "$@"',
        mnemonic = "Archive",
        use_default_shell_env = True,
    )
    headers = library.compilation_context.headers.to_list()
    return DefaultInfo(files = depset([archive] + [h for h in headers if not h.owner.workspace_name]))

archive = rule(
    implementation = _archive_impl,
    doc = "One static library with all of our code that `library` needs, and that code's headers.",
    attrs = {"library": attr.label(providers = [CcInfo])},
)
