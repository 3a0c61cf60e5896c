"""Finds the system's libraries with pkg-config, and its protocol compiler on PATH."""

_PROGRAMS = ["protoc", "grpc_cpp_plugin"]

_LIBRARY = """
cc_library(
    name = {name},
    hdrs = glob(["include/%s/**" % {name}], allow_empty = True),
    defines = {defines},
    includes = {includes},
    linkopts = {linkopts},
)
"""

def _pkg_config(ctx, option, packages):
    result = ctx.execute(["pkg-config", option] + packages)
    if result.return_code != 0:
        fail("pkg-config cannot find %s; run tools/setup.\n%s" % (packages, result.stderr))
    return [word for word in result.stdout.replace("\n", " ").split(" ") if word]

def _lacks_only_pc_file(ctx, name, packages):
    if ctx.execute(["pkg-config"] + packages).return_code == 0:
        return False
    folder = _pkg_config(ctx, "--variable=includedir", [ctx.attr.neighbours[name]])[0]
    return ctx.path("%s/%s.h" % (folder, name)).exists

def _library(ctx, name, packages):
    linkopts = ctx.attr.extra_linkopts.get(name, [])
    if name in ctx.attr.neighbours and _lacks_only_pc_file(ctx, name, packages):
        linkopts = linkopts + ["-l" + package for package in packages]
        packages = [ctx.attr.neighbours[name]]
    cflags = _pkg_config(ctx, "--cflags", packages)
    includes = []
    for flag in cflags:
        if flag.startswith("-I"):
            includes.append("include/%s/%d" % (name, len(includes)))
            ctx.symlink(flag[2:], includes[-1])

    # Bazel does not track system headers. With the versions on the command line, an upgrade
    # invalidates cached objects.
    versions = "_".join(_pkg_config(ctx, "--modversion", packages))
    return _LIBRARY.format(
        name = repr(name),
        defines = [flag[2:] for flag in cflags if flag.startswith("-D")] +
                  ["RDMAD_%s_VERSION=%s" % (name.upper(), versions)],
        includes = includes,
        linkopts = linkopts + _pkg_config(ctx, "--libs", packages),
    )

def _system_libraries_impl(ctx):
    build = ["package(default_visibility = ['//visibility:public'])"]
    for name, packages in ctx.attr.packages.items():
        build.append(_library(ctx, name, packages))
    for program in _PROGRAMS:
        path = ctx.which(program)
        if not path:
            fail("%s is not on PATH; run tools/setup." % program)
        ctx.symlink(path, program)
    build.append("exports_files(%s)" % _PROGRAMS)
    ctx.file("BUILD", "\n".join(build))

system_libraries = repository_rule(
    implementation = _system_libraries_impl,
    attrs = {
        "extra_linkopts": attr.string_list_dict(doc = "Flags that pkg-config does not give."),
        "neighbours": attr.string_dict(doc = "For a target that may lack a .pc file, a package in its prefix."),
        "packages": attr.string_list_dict(doc = "Target name to its pkg-config packages."),
    },
    environ = ["PKG_CONFIG_PATH"],
    local = True,
)
