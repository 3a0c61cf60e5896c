"""The one library of a folder."""

load(":joined.bzl", "joined")
load(":tests.bzl", "gtest_suite")

def folder_library(deps, used_by, test_deps = [], **kwargs):
    """A library of the folder's own files that has the folder's name, and its unit_test if any.

    A folder's headers can be included only by way of its library, and Bazel refuses a cycle of
    libraries. So folders cannot come to include each other.

    Args:
      deps: the libraries whose headers it includes.
      used_by: the folders that may depend on it. One that ends in "/..." stands for all below it.
      test_deps: what the *_test.cc files need besides.
      **kwargs: for cc_library.
    """
    name = native.package_name().split("/")[-1]
    sources = native.glob(["*.cc"], exclude = ["*_test.cc"], allow_empty = True)
    native.cc_library(
        name = name,
        srcs = joined(name, sources) if sources else [],
        hdrs = native.glob(["*.h"]) + kwargs.pop("hdrs", []),
        visibility = [_visibility(folder) for folder in used_by],
        deps = deps,
        **kwargs
    )
    if native.glob(["*_test.cc"], allow_empty = True):
        gtest_suite(name = "unit_test", deps = [name] + test_deps)

def _visibility(folder):
    if folder.endswith("/..."):
        return (folder[:-len("/...")] if folder != "//..." else "//") + ":__subpackages__"
    return folder + ":__pkg__"
