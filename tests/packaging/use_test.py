"""The installed files, used with nothing of the sources in reach."""

import os
import shlex
import shutil
import sys

import pytest

from tests.support.harness import Daemon, finish, pattern, run, start

BARE = {"env": {"PATH": "/usr/bin:/bin"}, "cwd": "/"}
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
HAS_RING = "import rdmad; print(rdmad.ring.library() is not None)"


def output(*command, **options):
    result = run(*command, **{**BARE, **options})
    assert result.returncode == 0, result.stderr
    return result.stdout


def flags_of(prefix, library, *options):
    return shlex.split(output("env", f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig", "pkg-config",
                              *options, library))


def compiled(prefix, example, library, folder):
    output("g++", "-std=c++20", "-Wall", "-Werror", "-o", folder / example,
           prefix / f"share/doc/rdmad/examples/{example}.cc",
           *flags_of(prefix, library, "--cflags", "--libs"))
    return folder / example


def assert_reads_frames(prefix, *program):
    with Daemon(program=prefix / "bin/rdmad") as daemon:
        daemon.create("cam", readers=["r"])
        reader = start(*program, daemon.target, "cam", "r", **BARE)
        finish(daemon.start_pattern("cam", 3, 100))
        daemon.client.stop_endpoint("cam")
        assert finish(reader)[0].splitlines() == [
            f"frame {n}: 100 bytes, sum {sum(pattern(n << 8, 100))}" for n in range(3)]


def test_an_ordinary_user_runs_the_demo(prefix):
    assert "verified: none lost" in output(prefix / "bin/rdmactl", "demo", **NOBODY)


def test_the_cpp_client(prefix, tmp_path):
    assert_reads_frames(prefix, compiled(prefix, "read_frames", "rdmad-client", tmp_path))


def test_the_c_reader_needs_only_a_c_compiler(prefix, tmp_path):
    output("gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-o", tmp_path / "reader",
           prefix / "share/doc/rdmad/examples/read_frames.c",
           *flags_of(prefix, "rdmad-reader", "--cflags", "--libs"))
    assert_reads_frames(prefix, tmp_path / "reader")


def test_the_data_plane_needs_no_grpc(prefix, tmp_path):
    assert output(compiled(prefix, "in_process", "rdmad-dataplane", tmp_path)).endswith("hello\n")
    assert not [flag for flag in flags_of(prefix, "rdmad-dataplane", "--libs")
                if "grpc" in flag or "protobuf" in flag]


@pytest.mark.parametrize("library", ["client", "dataplane"])
def test_pkg_config_names_all_that_a_library_needs(prefix, tmp_path, library):
    output("g++", "-shared", "-o", tmp_path / "whole.so", "-Wl,--no-undefined,--whole-archive",
           prefix / f"lib/librdmad_{library}.a", "-Wl,--no-whole-archive",
           *flags_of(prefix, f"rdmad-{library}", "--libs"))
    (version,) = flags_of(prefix, f"rdmad-{library}", "--modversion")
    assert output(prefix / "bin/rdmad", "--version") == f"rdmad {version}\n"


def test_the_headers_cause_no_warning(prefix):
    output("g++", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc++", "-",
           *flags_of(prefix, "rdmad-client", "--cflags"),
           input="#include <rdmad/client.h>\n#include <rdmad/dataplane.h>\n")


def test_the_wheel(prefix, wheel, tmp_path):
    output(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps",
           f"--target={tmp_path}", wheel)
    assert (tmp_path / "rdmad/py.typed").exists() and list(tmp_path.glob("rdmad/v1/*.pyi"))
    assert output(sys.executable, "-c", HAS_RING, cwd=tmp_path) == "True\n"
    assert_reads_frames(prefix, "env", f"PYTHONPATH={tmp_path}", sys.executable,
                        prefix / "share/doc/rdmad/examples/read_frames.py")


@pytest.mark.parametrize("has_compiler", [True, False])
def test_pip_installs_from_a_git_url(wheel, tmp_path, has_compiler):
    for folder in ("client/python", "include", "ring"):
        shutil.copytree(folder, tmp_path / "repo" / folder, ignore=shutil.ignore_patterns("*.so"))
    for command in (["init"], ["add", "."], ["commit", "--message=All"]):
        output("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *command,
               cwd=tmp_path / "repo")
    output("env", *([] if has_compiler else ["CC=false", "CXX=false"]),
           sys.executable, "-m", "pip", "install", "--no-index", "--no-deps",
           "--no-build-isolation", f"--target={tmp_path}/site",
           f"git+file://{tmp_path}/repo#subdirectory=client/python")
    version = output(sys.executable, "-c", "import rdmad; print(rdmad.__version__)",
                     cwd=tmp_path / "site")
    assert wheel.name == f"rdmad-{version.strip()}-cp310-abi3-linux_{os.uname().machine}.whl"
    assert output(sys.executable, "-c", HAS_RING, cwd=tmp_path / "site") == f"{has_compiler}\n"


def test_the_proto_files_compile(prefix, tmp_path):
    folder = prefix / "share/rdmad/proto"
    output("protoc", f"-I{folder}", f"--python_out={tmp_path}", *folder.glob("rdmad/v1/*"))
    assert (tmp_path / "rdmad/v1/control_pb2.py").exists()


@pytest.mark.skipif(not shutil.which("grpcurl"),
                    reason="grpcurl comes from conda-forge, and there is no micromamba or conda")
def test_grpcurl_shows_comments_from_the_descriptor_set(prefix):
    assert "  // " in output(shutil.which("grpcurl"), "-protoset",
                             prefix / "share/rdmad/rdmad.protoset", "describe", "rdmad.v1.Control")
