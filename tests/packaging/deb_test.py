"""What the Debian package declares, and what it has beside the programs."""

import gzip
import pathlib
import re

import pytest

from tests.support.harness import RDMACTL, RDMAD, Daemon, run


def test_its_name_has_the_version_and_the_architecture(deb):
    version = pathlib.Path("VERSION").read_text().strip()
    architecture = run("dpkg", "--print-architecture").stdout.strip()
    assert deb.name == f"rdmad_{version}_{architecture}.deb"
    assert run("dpkg-deb", "--field", deb, "Version").stdout.strip() == version


def test_it_depends_on_each_library_that_it_loads(deb, prefix):
    depends = set(re.findall(r"(?:^|, )([^ ,\n]+)",
                             run("dpkg-deb", "--field", deb, "Depends").stdout))
    dynamic = run("readelf", "--dynamic", *prefix.glob("bin/*")).stdout
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", dynamic))
    assert "libibverbs.so.1" in needed
    owners = run("dpkg", "--search", *(f"*/{library}" for library in needed)).stdout.splitlines()
    for library in needed:
        packages = {line.split(":")[0] for line in owners if line.endswith(library)}
        provided = run("dpkg-query", "--show", "--showformat=${Provides} ", *packages).stdout
        assert depends & {*packages, *re.split(r"[ ,]+", provided)}, library
    assert "ibverbs-providers" in depends


def test_systemd_finds_no_fault_in_the_unit(root, tmp_path):
    unit = (root / "lib/systemd/system/rdmad.service").read_text()
    (tmp_path / "rdmad.service").write_text(unit.replace("/usr/bin/", f"{root}/usr/bin/"))
    verdict = run("systemd-analyze", "verify", "--man=no", tmp_path / "rdmad.service")
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


def test_the_configuration_is_valid_and_so_is_what_it_suggests(root, tmp_path, short_dir):
    shipped = root / "etc/rdmad/rdmad.yaml"
    assert "listeners: 2, endpoints: 0" in run(RDMAD, f"--config={shipped}", "--check").stdout
    for name in ("ca", "rdmad"):
        run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}",
            "-out", f"{name}.crt", "-keyout", f"{name}.key", cwd=tmp_path, check=True)
    (tmp_path / "all.yaml").write_text(re.sub(r"(?m)^( *)#(?!#)", r"\1", shipped.read_text()))
    checked = run(RDMAD, f"--config={tmp_path}/all.yaml", "--check")
    assert "listeners: 3, endpoints: 1" in checked.stdout, checked.stderr

    # On ports and paths that are free, local clients still need no certificate.
    free = re.sub(r"[\d.]+:1479\d", "127.0.0.1:0", (tmp_path / "all.yaml").read_text())
    free = free.replace("/run/rdmad", str(short_dir)).partition("endpoints:")[0]
    (tmp_path / "all.yaml").write_text(free.replace("cpus: [0], ", ""))
    with Daemon(f"--config={tmp_path}/all.yaml", listen=None) as daemon:
        assert daemon.ctl("version").returncode == 0


@pytest.mark.parametrize("program", [RDMAD, RDMACTL], ids=["rdmad", "rdmactl"])
def test_a_manual_page_has_every_flag(prefix, program):
    page = prefix / f"share/man/man1/{pathlib.Path(program).name}.1.gz"
    shown = run("groff", "-man", "-ww", "-Tascii", "-P-cbu", "-rLL=200n",
                input=gzip.decompress(page.read_bytes()).decode())
    assert shown.stderr == ""
    overview = run(program, "--help").stdout
    commands = re.findall(r"(?m)^  (\w+)", overview.partition("Subcommands:")[2])
    assert ("demo" in commands) == (program == RDMACTL)
    sections = re.split(r"(?m)^   (?=\w)", shown.stdout)
    for section, command in zip(sections, [[], *([name] for name in commands)], strict=True):
        assert section.split()[:len(command)] == command
        for flag in re.findall(r"(?m)^  (--[\w-]+)", run(program, *command, "--help").stdout):
            assert re.search(rf"(?m)^ +{flag}[=\s]", section), (command, flag)


def test_the_manuals_links_lead_to_installed_files(prefix):
    links = [page.parent / link for page in (prefix / "share/doc/rdmad").glob("**/*.md")
             for link in re.findall(r"\]\(([^)#]+)", page.read_text()) if "://" not in link]
    assert len(links) > 50 and [link for link in links if not link.exists()] == []
