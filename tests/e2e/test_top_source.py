"""`top --source`."""

from harness import wait_until
from test_page_files import data_in


def test_the_page_has_source_only_on_request(pyprof, start, folder):
    arguments = "top", "--pid", start("situations.py", "sleeping").pid, "-d", "100ms"

    def page(*more):
        pyprof(*arguments, "-o", "out.html", *more).succeed()
        data = data_in(folder / "out.html")
        return data if '"nap"' in data else None

    assert "def nap" in wait_until(lambda: page("--source"), "nap is sampled")
    assert "def nap" not in wait_until(page, "nap is sampled")
    refused = pyprof(*arguments, "--source").finish()
    assert refused.returncode == 2 and "FILE.html" in refused.errors
