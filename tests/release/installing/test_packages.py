"""Each way to install, outside the checkout."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest
from release_files import DIST, VERSION, assert_saw_the_spinner, released, run

from harness import ROOT, Pyprof, Target, wait_until
from namespaces import Containers
from pprof import Profile

PYTHON = "/usr/bin/python3"
MANUALS = ["man/man1/pyprof.1", "bash-completion/completions/pyprof"]
MANUALS += ["zsh/site-functions/_pyprof", "fish/vendor_completions.d/pyprof.fish"]


@pytest.fixture
def assert_works(start, folder):
    def assert_works(binary):
        assert run(binary, "--version", cwd=folder) == f"pyprof {VERSION}\n"
        target = start("dumped.py", "spinner_and_sleeper")
        run(binary, "record", "-p", target.pid, "-d", 0.5, "-o", "out.pb.gz", cwd=folder)
        assert_saw_the_spinner(Profile.read(folder / "out.pb.gz"))

    return assert_works


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(source, folder, assert_works):
    run(PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", folder / "venv")
    pip = [folder / "venv/bin/python", "-m", "pip", "--isolated", "--no-cache-dir"]
    wanted = released("*.whl") if source == "wheel" else f"git+file://{ROOT}"
    run(*pip, "install", "--no-index", "--no-build-isolation", wanted, cwd=folder)
    binary = folder / "venv/bin/pyprof"
    assert_works(binary)
    assert "INTERP" not in run("readelf", "--segments", binary)
    assert all((folder / "venv/share" / path).is_file() for path in MANUALS)
    run(*pip, "uninstall", "--yes", "pyprof", cwd=folder)
    assert not binary.exists()


def test_make_install_from_the_source_archive(folder, assert_works):
    run("tar", "--extract", "--file", released(f"pyprof-{VERSION}.tar.gz"), cwd=folder)
    make = ["make", "-j2", "-C", folder / f"pyprof-{VERSION}"]
    make += [f"DESTDIR={folder}/a stage", "PREFIX=/opt/tools"]
    run(*make, "install", umask=0o077)
    prefix = folder / "a stage/opt/tools"
    assert_works(prefix / "bin/pyprof")
    assert all((prefix / "share" / path).stat().st_mode & 0o777 == 0o644 for path in MANUALS)
    page = run("sh", "-c", 'man --warnings -l "$0" 2>&1', prefix / "share" / MANUALS[0])
    assert page.startswith("PYPROF(1)") and "warning" not in page and "--duration TIME" in page
    run(*make, "uninstall")
    assert not [path for path in prefix.rglob("*") if path.is_file()]


def test_the_deb_passes_lintian():
    assert not run("lintian", "--allow-root", "--fail-on", "error,warning", released("*.deb"))
    run("apt-get", "install", "--simulate", released("*.deb"))


def test_the_deb_installs_with_its_service_off(folder, assert_works, spawn):
    root = folder / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", f"--log={folder}/log", "--force-depends,script-chrootless"]
    run(*dpkg, "--install", released("*.deb"))
    assert_works(root / "usr/bin/pyprof")
    assert not list(root.glob("etc/systemd/system/*.wants/*"))
    assert not re.search(r"[ =]start\b", (root / "var/lib/dpkg/info/pyprof.postinst").read_text())
    assert (root / "etc/default/pyprof-agent").is_file()

    # What systemd would run, with the unit's variables and capabilities.
    (unit,) = root.rglob("pyprof-agent.service")
    text = unit.read_text().replace("=/usr", f"={root}/usr").replace("=/var", f"={root}/var")
    settings = {name: value.split() for name, value in re.findall(r"^(\w+)=(.*)", text, re.M)}
    kept = "".join(f",+{name[4:].lower()}" for name in settings["CapabilityBoundingSet"])
    command = ["setpriv", f"--bounding-set=-all{kept}", "env", *settings["Environment"]]
    state = root / "var/lib" / settings["StateDirectory"][0]
    state.mkdir()
    agent = spawn([*command, *settings["ExecStart"], "--window", "500ms"], Pyprof)
    wait_until(lambda: list(state.rglob("[!.]*.pb.gz")), "the agent has kept a profile")
    agent.terminate()
    agent.succeed()
    assert "spin" in run(root / "usr/bin/pyprof", "report", state / "profiles")

    run(*dpkg, "--purge", "pyprof")
    assert not (root / "usr/bin/pyprof").exists()


def unpack_image(root):
    """Returns the image's settings."""
    with tarfile.open(released("*-image-*.tar")) as archive:
        (manifest,) = json.load(archive.extractfile("manifest.json"))
        assert manifest["RepoTags"][0].endswith(f"/pyprof:{VERSION}")
        for layer in manifest["Layers"]:
            with tarfile.open(fileobj=archive.extractfile(layer)) as files:
                files.extractall(root)
        return json.load(archive.extractfile(manifest["Config"]))["config"]


def make_python_root(root):
    """From the files of Debian's packages. Returns the interpreter's path."""
    python = Path(PYTHON).resolve()
    packages = [f"{python.name}-minimal", f"lib{python.name}-minimal", f"lib{python.name}-stdlib"]
    listing = run("dpkg-query", "--listfiles", *packages, "libc6", "zlib1g", "libexpat1", "libffi8")
    for path in map(Path, listing.splitlines()):
        if path.is_absolute() and path.is_file():
            inside = root / path.relative_to("/")
            inside.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, inside)
    return python


def test_the_image_as_a_sidecar(folder, stage, spawn):
    image, application = folder / "image", folder / "application"
    settings = unpack_image(image)
    files = {str(path.relative_to(image)) for path in image.rglob("*") if not path.is_dir()}
    assert files == {"pyprof", "etc/ssl/certs/ca-certificates.crt"}
    assert (image / "etc/ssl/certs/ca-certificates.crt").read_text().count("BEGIN CERT") > 100

    with Containers(folder) as containers:
        program = [make_python_root(application), "/app/dumped.py", "spinner_and_sleeper"]
        name, command = containers.command(program, {"/app": stage}, uid=1000, root=application)
        assert spawn(command, Target).read_line() == "ready\n"
        arguments = [*settings["Entrypoint"], *settings["Cmd"], "--window", "500ms"]
        sidecar, command = containers.command(
            arguments, {}, 0, ["CAP_SYS_PTRACE"], beside=containers.pid_of(name), root=image
        )
        agent = spawn(command, Pyprof)
        wait_until(lambda: list(image.rglob("[!.]*.pb.gz")), "the agent has kept a profile")
        run(*containers.runc, "kill", sidecar, "TERM")
        agent.succeed()
    assert_saw_the_spinner(Profile.read(min(image.rglob("*.pb.gz"))))


def test_the_checksums_cover_every_file():
    checked = run("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=DIST)
    names = {path.name for path in DIST.iterdir()} - {"SHA256SUMS"}
    assert set(re.findall(r"(.*): OK", checked)) == names and len(names) == 6


def test_the_sources_are_those_that_the_notices_name():
    notices = run(released("*-linux-*"), "manual", "licences")
    versions = dict(re.findall(r"^======== (\S+) (\S+) =", notices, re.M))
    assert {"openssl", "curl", "nghttp2", "zlib", "ncurses", "libunwind"} < versions.keys()
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices
    sources = run("tar", "--list", "--file", released("*-lgpl-sources.tar"))
    for name in "glibc", "elfutils", "libiberty", "libmicrohttpd":
        assert f"/{name}_{versions[name]}.dsc" in sources
