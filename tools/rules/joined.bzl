"""Compiles a target's sources a group at a time.

Most of a compilation is spent on the headers of Abseil, Protocol Buffers and GoogleTest, which a
group then reads only once. So a name that is local to a file must be unique in its target.
"""

JoinedInfo = provider("What was joined.", fields = ["sources"])

# Few enough that one change builds quickly, and that a large target uses several cores.
_MOST_IN_A_GROUP = 12

def _joined_sources_impl(ctx):
    sources = [file for file in ctx.files.srcs if file.extension == "cc"]
    count = (len(sources) + _MOST_IN_A_GROUP - 1) // _MOST_IN_A_GROUP
    groups = [ctx.actions.declare_file("%s_%d.cc" % (ctx.label.name, i)) for i in range(count)]
    for i, group in enumerate(groups):
        members = sources[i * len(sources) // count:(i + 1) * len(sources) // count]
        ctx.actions.run_shell(
            inputs = members,
            outputs = [group],
            arguments = [group.path] + [file.path for file in members],
            command = 'for file in "${@:2}"; do echo "#line 1 \\"$file\\""; cat "$file"; done >"$1"',
            mnemonic = "JoinSources",
        )
    headers = [file for file in ctx.files.srcs if file.extension != "cc"]
    return [DefaultInfo(files = depset(groups + headers)), JoinedInfo(sources = sources)]

_joined_sources = rule(
    implementation = _joined_sources_impl,
    attrs = {"srcs": attr.label_list(allow_files = [".cc", ".h"])},
)

def joined(name, srcs):
    """Returns what stands for `srcs` in the C++ target `name`."""
    _joined_sources(name = name + "_joined", srcs = srcs)
    return [name + "_joined"]
