"""The fixtures. A typical test is `record(start("situations.py", "sleeping")).profile`."""

import contextlib
import errno
import itertools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

pytest.register_assert_rewrite("services", "harness", "pprof", "chain_rules")

import interpreters
import kernel
import native_library
from agents import Agent
from conditions import IS_ROOT, UNPRIVILEGED
from harness import PROGRAMS, PYPROF, Child, Pyprof, Recording, Target, wait_until
from services import CloudProfiler, GoogleAccounts, Pyroscope


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and not IS_ROOT:
        pytest.skip(f"{item.name} needs root")
    if item.get_closest_marker("two_cores") and len(kernel.CORES) < 2:
        pytest.skip(f"{item.name} needs two cores")


@contextlib.contextmanager
def public_folder(mode):
    with tempfile.TemporaryDirectory(prefix="pyprof-test-") as name:
        path = Path(name)
        path.chmod(mode)
        yield path

        def is_removed():
            """A descendant that outlives its parent can still be writing there."""
            try:
                shutil.rmtree(path)
            except OSError as error:
                return error.errno not in (errno.ENOTEMPTY, errno.ENOENT) or not path.exists()
            return True

        wait_until(is_removed, f"{path} is removed")


@pytest.fixture(scope="session")
def stage():
    """Copies of pyprof and the programs, which other users can run wherever the checkout is."""
    if not PYPROF.exists():
        pytest.exit(f"{PYPROF} is missing: run make, or set PYPROF", returncode=1)
    with public_folder(0o755) as path:
        for source in PROGRAMS.glob("*.py"):
            Path(shutil.copy(source, path)).chmod(0o644)
        Path(shutil.copy(PYPROF, path / "pyprof")).chmod(0o755)
        yield path


@pytest.fixture(scope="session")
def library(stage):
    """The environment for a program of natives.py."""
    return native_library.build(stage / "libplain.so")


@pytest.fixture
def folder():
    """The empty working directory of a test's processes. Any user can write to it."""
    with public_folder(0o777) as path:
        yield path


@pytest.fixture
def python(request):
    """An interpreter's path."""
    names = [request.param] if hasattr(request, "param") else interpreters.BUILDS
    return interpreters.first_of(*names)


@pytest.fixture
def unprivileged(python):
    """The prefix that runs a command without root, where that user can run `python`."""
    if subprocess.run([*UNPRIVILEGED, python, "-c", ""], capture_output=True).returncode:
        pytest.skip(f"only root can run {python}")
    return UNPRIVILEGED


@pytest.fixture
def spawn(folder):
    """Start any command. It is killed when the test ends."""
    with contextlib.ExitStack() as children:

        def spawn(command, kind=Child, **options):
            return children.enter_context(kind(command, **{"cwd": folder, **options}))

        yield spawn


@pytest.fixture
def program(python, stage):
    """The command that runs a target program: `program("chains.py", "calls")`."""
    return lambda file, *arguments: [python, stage / file, *arguments]


@pytest.fixture
def start(spawn, program):
    """Start a target program, and wait for its steady state. See conditions.py for prefixes."""

    def start(*arguments, prefix=(), **options):
        return spawn([*prefix, *program(*arguments)], Target, **options).wait_until_ready()

    return start


@pytest.fixture
def pyprof(spawn, stage):
    """Start pyprof with these arguments."""

    def pyprof(*arguments, prefix=(), **options):
        return spawn([*prefix, stage / "pyprof", *arguments], Pyprof, **options)

    return pyprof


@pytest.fixture
def agent(spawn, stage):
    """Start `pyprof agent`, with short windows unless the test says otherwise."""

    def agent(*arguments, prefix=(), env=(), **options):
        env = {"PYPROF_WINDOW": "200ms", **dict(env)}
        return spawn([*prefix, stage / "pyprof", "agent", *arguments], Agent, env=env, **options)

    return agent


@pytest.fixture
def begin_recording(pyprof, folder):
    """Attach to a target or a process id, and return once sampling has begun."""
    numbers = itertools.count(1)

    def begin_recording(target, *arguments, rate=500, **options):
        pid = getattr(target, "pid", target)
        path = folder / f"recording-{next(numbers)}.pb.gz"
        arguments = ["record", "--pid", pid, "--rate", rate, "-o", path, *arguments]
        return Recording(lambda: pyprof(*arguments, **options), pid, path)

    return begin_recording


@pytest.fixture
def record(begin_recording):
    """Record for at least these times, and return the finished `Recording`."""

    def record(target, *arguments, seconds=0.6, cpu_seconds=0, **options):
        return begin_recording(target, *arguments, **options).run_for(seconds, cpu_seconds).stop()

    return record


@pytest.fixture
def serve():
    """Keep a service until the test ends, and then check that no request broke its rules."""
    with contextlib.ExitStack() as services:
        yield services.enter_context


@pytest.fixture(scope="session")
def rsa_key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture
def pyroscope(serve):
    return serve(Pyroscope())


@pytest.fixture
def accounts(serve, rsa_key):
    return serve(GoogleAccounts(rsa_key))


@pytest.fixture
def cloud(serve, accounts):
    return serve(CloudProfiler(accounts))
