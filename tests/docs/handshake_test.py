"""The README's handshake, typed as it stands into real grpcurl, on the default ports."""

import contextlib
import json
import pathlib
import shlex
import shutil

import pytest

from tests.support.harness import PATIENCE, Daemon, run, start

pytestmark = pytest.mark.skipif(
    not shutil.which("grpcurl"),
    reason="grpcurl comes from conda-forge, and there is no micromamba or conda")

# These differ from run to run. A reader copies them from one reply into the next command.
COPIED = ("qpn", "psn")


def json_documents(text):
    while text := text.lstrip():
        document, end = json.JSONDecoder().raw_decode(text)
        yield document
        text = text[end:]


def next_document(process):
    text = ""
    for line in process.stdout:
        text += line
        if not line.startswith(" ") and line.rstrip().endswith("}"):
            return json.loads(text)
    raise AssertionError(process.stderr.read())


def readme_steps():
    """Each command of the section, and the output that it shows."""
    section = pathlib.Path("README.md").read_text().split("## A handshake by hand")[1]
    block = section.split("```console\n")[1].split("```")[0].replace("\\\n", "")
    return [step.split("\n", 1) for step in ("\n" + block).split("\n$ ")[1:]]


def assert_shows_part_of(shown, real, copied):
    if isinstance(shown, dict):
        for key, value in shown.items():
            if key in COPIED:
                assert copied.setdefault(f'"{key}":{value}', real[key]) == real[key]
            else:
                assert_shows_part_of(value, real[key], copied)
    elif isinstance(shown, list):
        for shown_item, real_item in zip(shown, real, strict=True):
            assert_shows_part_of(shown_item, real_item, copied)
    else:
        assert shown == real


def test_the_handshake(isolation):
    steps = readme_steps()
    copied, compared = {}, 0
    with contextlib.ExitStack() as stack:
        def in_background(*command):
            process = start(*command)
            stack.callback(process.wait, PATIENCE)
            stack.callback(process.terminate)
            return process

        daemon = stack.enter_context(Daemon(listen=None))
        # What the commands before it have left.
        daemon.create("scope", "127.0.0.2", options={"udp_port": 4791})
        for command, output in steps:
            for shown, real in copied.items():
                command = command.replace(shown, f"{shown.split(':')[0]}:{real}")
            words = shlex.split(command)
            assert words[0] == "grpcurl"
            if words[-1] == "&":
                watcher = in_background(*words[:-1])
                reply = next_document(watcher)
            else:
                result = run(*words)
                assert result.returncode == 0, result.stderr
                reply = json.loads(result.stdout)
            # What follows a command's own reply comes from the stream in the background.
            for index, shown in enumerate(json_documents(output)):
                assert_shows_part_of(shown, next_document(watcher) if index else reply, copied)
                compared += 1
    assert (len(copied), compared) == (4, len(steps) + 1)


def test_reflection_and_health():
    with Daemon() as daemon:
        services = run("grpcurl", "-plaintext", daemon.target, "list").stdout.split()
        assert {"rdmad.v1.Control", "rdmad.v1.Data", "grpc.health.v1.Health"} <= set(services)
        for service in ("", "rdmad.v1.Control", "rdmad.v1.Data"):
            reply = run("grpcurl", "-plaintext", "-d", json.dumps({"service": service}),
                        daemon.target, "grpc.health.v1.Health/Check")
            assert json.loads(reply.stdout) == {"status": "SERVING"}
