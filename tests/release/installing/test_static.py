"""The static binary in roots that have no glibc."""

import re
import shutil
import socketserver
import threading
import urllib.request
from pathlib import Path

import pytest
from release_files import assert_saw_the_spinner, released, run

from harness import Pyprof, wait_until
from pprof import Profile
from services import Pyroscope
from test_top import Terminal

HOST = "profiles.test"


class Root:
    def __init__(self, path):
        self.path = path
        (path / "proc").mkdir(parents=True)
        self.copy(released("*-linux-*"), "pyprof")
        self.enter = ["unshare", "--mount", "--mount-proc", f"--root={path}"]

    def place(self, name):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return self.path / name

    def copy(self, source, name):
        shutil.copy(source, self.place(name))


@pytest.fixture
def root(folder):
    return Root(folder / "root")


@pytest.fixture
def target(start):
    return start("dumped.py", "spinner_and_sleeper")


def test_it_is_small_and_loads_at_a_random_address():
    binary = released("*-linux-*")
    assert binary.stat().st_size <= 9_000_000
    headers = run("readelf", "--segments", "--dynamic", binary)
    assert "DYN (" in headers and "INTERP" not in headers and "NEEDED" not in headers


def test_a_recording_leaves_the_seldom_used_segments_on_disk(target, begin_recording):
    recording = begin_recording(target)
    maps = Path(f"/proc/{recording.pyprof.pid}/smaps").read_text()
    segments = re.findall(r"/pyprof\n.*?Rss: +(\d+)", maps, re.S)
    _headers, _code, _constants, seldom_code, seldom_constants, *_data = segments
    assert (seldom_code, seldom_constants) == ("0", "0")
    recording.stop()


def test_an_empty_root(root, target):
    run(*root.enter, "/pyprof", "record", "--native", "-p", target.pid, "-d", 0.5, "-o", "a.pb.gz")
    assert_saw_the_spinner(Profile.read(root.path / "a.pb.gz"))
    assert "libc.so" in run(*root.enter, "/pyprof", "dump", "--native", "--json", "-p", target.pid)
    root.place("etc/passwd").write_text("admin:x:0:0::/:/bin/sh\n")
    root.place("etc/nsswitch.conf").write_text("passwd: compat systemd\n")
    assert " admin " in run(*root.enter, "/pyprof", "ps")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_needs_no_files(root, encoding):
    root.place("a.folded").write_text("\ufeffmain;大小𠀀 3\nmain;größe 1\n", encoding)
    folded = run(*root.enter, "/pyprof", "report", "a.folded", "--format", "folded")
    assert set(folded.splitlines()) == {"main;大小𠀀 3", "main;größe 1"}


def test_a_root_with_busybox_and_musl(root, target):
    (loader,) = Path("/lib").glob("ld-musl-*")
    root.copy(loader, f"lib/{loader.name}")
    root.copy(shutil.which("busybox"), "bin/sh")
    run(*root.enter, "/bin/sh", "-c", f"/pyprof record -p {target.pid} -d 0.5 -o - >a.pb.gz")
    assert_saw_the_spinner(Profile.read(root.path / "a.pb.gz"))


def test_the_agent_serves_from_an_empty_root(root, target, spawn):
    address = "127.0.0.1:6060"
    spawn([*root.enter, "/pyprof", "agent", "-p", target.pid, "--listen", address], Pyprof)

    def fetch():
        try:
            return urllib.request.urlopen(f"http://{address}/debug/pprof/profile?seconds=1").read()
        except urllib.error.URLError:
            return None

    root.place("served.pb.gz").write_bytes(wait_until(fetch, "the agent answers"))
    assert Profile.read(root.path / "served.pb.gz").under("spin").cpu > 0


class NameServer(socketserver.BaseRequestHandler):
    """Every name has the address 127.0.0.1 and no other record."""

    def handle(self):
        query, connection = self.request
        question = query[12 : query.index(0, 12) + 5]
        found = question[-4:-2] == b"\0\1"
        header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, found, 0, 0, 0, 0])
        answer = b"\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\x7f\0\0\1" * found
        connection.sendto(header + question + answer, self.client_address)


@pytest.fixture
def name_server():
    with socketserver.UDPServer(("127.0.0.1", 53), NameServer) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield
        server.shutdown()


@pytest.mark.parametrize(
    "lookup, bundle",
    [
        ("hosts", "etc/ssl/certs/ca-certificates.crt"),
        ("dns", "etc/ssl/cert.pem"),
        ("dns", "etc/pki/tls/certs/ca-bundle.crt"),
        ("hosts", None),
    ],
    ids=["debian", "alpine", "red-hat", "no-certificates"],
)
def test_https_by_name(root, target, folder, spawn, name_server, lookup, bundle):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out ca.pem"
    run(*command.split(), "-addext", f"subjectAltName=DNS:{HOST}", cwd=folder)
    (folder / "both.pem").write_text(run("cat", "key.pem", "ca.pem", cwd=folder))
    root.copy(folder / "ca.pem", bundle or "elsewhere.pem")
    root.place("etc/nsswitch.conf").write_text("hosts: mdns4_minimal resolve myhostname\n")
    if lookup == "hosts":
        root.place("etc/hosts").write_text(f"127.0.0.1 {HOST}\n")
    root.place("etc/resolv.conf").write_text(f"nameserver 127.0.0.{1 if lookup == 'dns' else 2}\n")

    with Pyroscope(certificate=folder / "both.pem") as server:
        arguments = [
            "-p",
            target.pid,
            "-d",
            0.3,
            "--pyroscope",
            f"https://{HOST}:{server.server_port}",
        ]
        done = spawn([*root.enter, "/pyprof", "record", *arguments], Pyprof).finish()
    if bundle:
        assert done.returncode == 0 and server.uploads, done.errors
    else:
        assert done.returncode == 1 and "--ca-file" in done.errors and not server.requests


def test_top_needs_no_terminal_description(root, spawn, folder, python):
    target = spawn([python, "-uc", "def 大小():\n print()\n while True: pass\n大小()"])
    target.read_line()
    command = ["env", "TERM=xterm", *root.enter, "/pyprof", "top", "-p", target.pid]
    terminal = Terminal(spawn, folder, command)
    terminal.shows("大小")
    assert terminal.tmux("display", "-p", "#{alternate_on}") == "1\n"
