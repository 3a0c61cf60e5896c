"""The kinds of test suite."""

load(":joined.bzl", "joined")

# Only ends a suite that hangs. tools/test runs three at once on each core, and under a sanitizer
# or on a slow machine one then takes ten times as long as it does alone.
_TIMEOUT = "long"

def gtest_suite(name, deps, srcs = None, **kwargs):
    """A GoogleTest program, by default from the folder's *_test.cc files."""
    native.cc_test(
        name = name,
        size = "medium",
        timeout = _TIMEOUT,
        srcs = joined(name, srcs or native.glob(["*_test.cc"])),
        deps = deps + ["//tests/matchers"],
        **kwargs
    )

def rxe_run(suite, network = "any", args = [], vendor = None):
    """One test program's part in an rxe_suite.

    Args:
      suite: the full label of a test that reads RDMAD_TEST_SIDES.
      network: see tools/with-rxe.
      args: for `suite`.
      vendor: whose NIC rxe is to behave as; see tests/vendors/through.
    """
    layer = ["tests/vendors/through", vendor] if vendor else []
    return struct(suite = suite, words = [network] + layer + [suite[2:].replace(":", "/")] + args)

def rxe_suite(name, runs, one_cpu = False, newer_kernel = False, tags = []):
    """Runs test programs on Soft-RoCE in turn, booting one guest for them all if they need it.

    Args:
      name: has "rxe" in it.
      runs: from rxe_run.
      one_cpu: whether a guest with one CPU will do. Two guests with two each hold each other up.
      newer_kernel: whether the guest has Linux 6.12. Only `tools/test --long` runs such a suite.
      tags: added to "rxe". "unsanitized" leaves it out of `tools/test --asan`.
    """
    native.sh_test(
        name = name,
        size = "large",
        timeout = "eternal",
        srcs = ["//tools:with-rxe"],
        args = [word for run in runs for word in ["--then"] + run.words][1:],
        data = {run.suite: None for run in runs}.keys() + ["//tools:rig"],
        env = dict(
            {"RDMAD_TEST_ONE_CPU": "1"} if one_cpu else {},
            **({"RDMAD_TEST_NEWER_KERNEL": "1"} if newer_kernel else {})
        ),
        tags = ["rxe"] + (["long-only", "unsanitized"] if newer_kernel else []) + tags,
    )

def pytest_suite(name, isolated = False, data = [], tags = [], args = None):
    """Runs the folder's *_test.py files against the daemon and rdmactl.

    Args:
      name: the suite.
      isolated: whether it gets network and mount namespaces of its own, in which it is root.
      data: more files that it reads.
      tags: as for any test.
      args: for pytest, in place of the folder.
    """
    native.py_test(
        name = name,
        size = "medium",
        timeout = _TIMEOUT,
        srcs = native.glob(["*.py"]) + ["//tests/support:main.py"],
        main = "//tests/support:main.py",
        args = (args or [native.package_name()]) + (["--isolated"] if isolated else []),
        data = ["//client:rdmactl", "//server:rdmad"] + data,
        legacy_create_init = False,
        tags = tags,
        visibility = ["//tests/rxe:__pkg__"],
        deps = ["//tests/support"],
    )
