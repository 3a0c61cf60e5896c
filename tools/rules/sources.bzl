"""What the checks of C++ sources need to know of a target."""

load(":joined.bzl", "JoinedInfo")

def own_files(ctx):
    """Gives an aspect the sources and headers of its target, as they are before joining.

    Args:
      ctx: the aspect's.

    Returns:
      Those that are not generated.
    """
    files = getattr(ctx.rule.files, "srcs", []) + getattr(ctx.rule.files, "hdrs", [])
    for source in getattr(ctx.rule.attr, "srcs", []):
        if JoinedInfo in source:
            files += source[JoinedInfo].sources
    return [file for file in files if file.is_source]

def clang_flags(context):
    """Returns Clang's flags for a file of the target that has the compilation `context`."""
    return (
        ["-xc++", "-std=c++20"] +
        ["-D" + define for define in context.defines.to_list()] +
        ["-iquote" + folder for folder in context.quote_includes.to_list()] +
        ["-isystem" + folder for folder in context.system_includes.to_list()]
    )
