"""However a recording ends, its profile is written."""

import signal

import pytest

from pprof import Profile


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal(start, begin_recording, folder, name):
    target = start("situations.py", "python_loop")
    recording = begin_recording(target).run_for(0.2)
    assert recording.stop(signal.Signals[name]).profile.under("count_forever")
    assert list(folder.iterdir()) == [recording.path]
    assert target.poll() is None


def test_sigint_in_the_background_of_a_script(start, begin_recording):
    as_a_shell_leaves_it = ["env", "--ignore-signal=INT"]
    recording = begin_recording(start("situations.py", "sleeping"), prefix=as_a_shell_leaves_it)
    assert recording.run_for(0.2).stop(signal.SIGINT).profile.under("nap")


@pytest.mark.parametrize("reaped", [True, False], ids=["reaped", "zombie"])
def test_the_targets_exit(start, begin_recording, reaped):
    target = start("situations.py", "python_loop")
    recording = begin_recording(target, "--duration", "10m").run_for(0.3)
    target.kill()
    if reaped:
        target.wait()
    recording.pyprof.succeed()
    profile = Profile.read(recording.path)
    assert profile.under("count_forever").wall > 0.15
    assert profile.under("count_forever").cpu > 0.7 * profile.cpu > 0


@pytest.mark.parametrize("text", ["0.3", "300ms", "0.005m"])
def test_the_duration(start, pyprof, folder, text):
    target = start("situations.py", "sleeping")
    pyprof("record", "-p", target.pid, "-d", text, "-o", "out.pb.gz").succeed()
    assert 0.299 <= Profile.read(folder / "out.pb.gz").duration < 0.9
