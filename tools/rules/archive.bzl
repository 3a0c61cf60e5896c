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
    ctx.actions.run(
        inputs = objects,
        outputs = [archive],
        executable = ctx.attr._toolchain[cc_common.CcToolchainInfo].ar_executable,
        arguments = ["qcsD", archive.path] + [file.path for file in objects],
        mnemonic = "Archive",
    )
    headers = library.compilation_context.headers.to_list()
    return DefaultInfo(files = depset([archive] + [h for h in headers if not h.owner.workspace_name]))

archive = rule(
    implementation = _archive_impl,
    doc = "One static library with all of our code that `library` needs, and that code's headers.",
    attrs = {
        "library": attr.label(providers = [CcInfo]),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
)
