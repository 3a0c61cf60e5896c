"""The kinds of test suite."""

load(":joined.bzl", "joined")

def gtest_suite(name, deps, srcs = None, **kwargs):
    """A GoogleTest program, by default from the folder's *_test.cc files."""
    native.cc_test(
        name = name,
        size = "medium",
        srcs = joined(name, srcs or native.glob(["*_test.cc"])),
        deps = deps + ["//tests/matchers"],
        **kwargs
    )

def rxe_suite(name, suite, network = "any", one_cpu = False, args = [], tags = []):
    """Runs the test program `suite` on Soft-RoCE, booting the guest once if it needs it.

    Args:
      name: has "rxe" in it.
      suite: a test that reads RDMAD_TEST_SIDES.
      network: see tools/with-rxe.
      one_cpu: whether a guest with one CPU will do. Two guests with two each hold each other up.
      args: for `suite`.
      tags: added to "rxe". "unsanitized" leaves it out of `tools/test --asan`.
    """
    native.sh_test(
        name = name,
        size = "large",
        srcs = ["//tools:with-rxe"],
        args = [network, "%s/%s" % (native.package_name(), suite)] + args,
        data = [suite, "//tools:rig"],
        env = {"RDMAD_TEST_ONE_CPU": "1"} if one_cpu else {},
        tags = ["rxe"] + tags,
    )

def pytest_suite(name, isolated = False, data = [], tags = []):
    """Runs the folder's *_test.py files against the daemon and rdmactl.

    Args:
      name: the suite.
      isolated: whether it gets network and mount namespaces of its own, in which it is root.
      data: more files that it reads.
      tags: as for any test.
    """
    native.py_test(
        name = name,
        size = "medium",
        srcs = native.glob(["*.py"]) + ["//tests/support:main.py"],
        main = "//tests/support:main.py",
        args = [native.package_name()] + (["--isolated"] if isolated else []),
        data = ["//client:rdmactl", "//server:rdmad"] + data,
        legacy_create_init = False,
        tags = tags,
        deps = ["//tests/support"],
    )
