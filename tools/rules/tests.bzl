"""The kinds of test suite. tools/test picks them by tag."""

def gtest_suite(name, deps, srcs = None, size = "small", **kwargs):
    """A GoogleTest program, by default from the folder's *_test.cc files."""
    native.cc_test(
        name = name,
        size = size,
        srcs = srcs or native.glob(["*_test.cc"]),
        deps = deps + ["//dataplane/testing:matchers"],
        **kwargs
    )

def rxe_suite(name, suite, network = "any", args = [], tags = []):
    """Runs the test program `suite` on Soft-RoCE, booting the guest once if it needs it.

    Args:
      name: has "rxe" in it.
      suite: a test that reads RDMAD_TEST_SIDES.
      network: see tools/with-rxe.
      args: for `suite`.
      tags: added to "rxe".
    """
    native.sh_test(
        name = name,
        size = "large",
        srcs = ["//tools:with-rxe"],
        args = [network, "%s/%s" % (native.package_name(), suite)] + args,
        data = [suite, "//tools:rig"],
        tags = ["rxe"] + tags,
    )
