"""Runs pytest under Bazel. Usage: main.py FOLDER [--isolated] [PYTEST_ARGUMENT...]"""

import faulthandler
import os
import signal
import subprocess
import sys

UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--mount"]


def main(arguments):
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if "--isolated" in arguments:
        arguments.remove("--isolated")
        if subprocess.run(UNSHARE + ["true"]).returncode == 0:
            os.environ["RDMAD_TEST_ISOLATED"] = "1"
            os.execvp(UNSHARE[0], UNSHARE + [sys.executable, __file__] + arguments)
    elif "RDMAD_TEST_ISOLATED" in os.environ:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        # A daemon with default settings leaves its endpoints there for the next.
        subprocess.run(["mount", "-t", "tmpfs", "shm", "/dev/shm"], check=True)

    # Looking for plug-ins takes seconds in the guest.
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    import pytest

    # Bazel ends a suite that hangs so. pytest will capture the usual descriptor.
    faulthandler.register(signal.SIGTERM, os.dup(2), chain=True)

    options = ["-v", "-ra", "--tb=short", "-p", "no:cacheprovider", "-p", "tests.support.fixtures"]
    if "XML_OUTPUT_FILE" in os.environ:
        options.append("--junitxml=" + os.environ["XML_OUTPUT_FILE"])
    return pytest.main(options + ["--rootdir=."] + arguments)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
