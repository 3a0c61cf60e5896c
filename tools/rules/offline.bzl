"""Local stand-ins for the repositories that Bazel would otherwise download for itself."""

def _forward(rules):
    return "".join(["def %s(**kwargs):\n    native.%s(**kwargs)\n" % (r, r) for r in rules])

def _inline_repository_impl(ctx):
    ctx.file("WORKSPACE", "")
    for path, content in ctx.attr.files.items():
        ctx.file(path, content)

_inline_repository = repository_rule(
    implementation = _inline_repository_impl,
    attrs = {"files": attr.string_dict()},
)

def offline_repositories(name = None):  # buildifier: disable=unused-variable
    """Declares the stand-ins, which forward to Bazel's native rules.

    Args:
      name: unused; every repository has a fixed name.
    """
    _inline_repository(
        name = "rules_cc",
        files = {
            "cc/BUILD": "",
            "cc/defs.bzl": _forward([
                "cc_binary",
                "cc_import",
                "cc_library",
                "cc_test",
                "cc_toolchain",
                "cc_toolchain_suite",
            ]),
        },
    )
    _inline_repository(
        name = "rules_java",
        files = {
            "java/BUILD": "",
            "java/defs.bzl": _forward([
                "java_binary",
                "java_import",
                "java_library",
                "java_runtime",
                "java_toolchain",
            ]),
        },
    )

    # These two are for Bazel 7.
    _inline_repository(
        name = "rules_python",
        files = {
            "python/BUILD": "",
            "python/defs.bzl": _forward([
                "py_binary",
                "py_test",
            ]),
        },
    )
    _inline_repository(
        name = "bazel_skylib",
        files = {
            "BUILD": "",
            "bzl_library.bzl": "def bzl_library(name, **_):\n    native.filegroup(name = name)\n",
        },
    )
    _inline_repository(
        name = "remote_coverage_tools",
        files = {
            "BUILD": "\n".join([
                "package(default_visibility = ['//visibility:public'])",
                "filegroup(name = 'coverage_report_generator')",
                "filegroup(name = 'lcov_merger')",
            ]),
        },
    )
