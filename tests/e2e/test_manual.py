"""The reference and the completions, which come from the same tables as --help."""

import re

import pytest


def long_options(text):
    return set(re.findall(r"^(?: {2,6}|\| `)(?:-., )?(--[a-z-]+)", text, re.M))


def test_every_option_in_help_is_in_the_reference_and_completes(pyprof):
    markdown = pyprof("manual", "markdown").succeed().output
    man = pyprof("manual", "man").succeed().output.replace("\\-", "-")
    sections = dict(re.findall(r"### pyprof (\w+)(.*?)(?=\n##)", markdown, re.S))
    assert list(sections) and set(sections) == set(
        re.findall(r"^  (\w+)  ", pyprof("--help").succeed().output, re.M)
    )
    for command, section in sections.items():
        options = long_options(pyprof(command, "--help").succeed().output)
        options -= {"--help", "--usage", "--version"}
        assert long_options(section) == options
        assert all(option in man for option in options)
        offered = pyprof("manual", "candidates", command, "--").succeed().output
        assert set(re.findall(r"^--\S+", offered, re.M)) == options | {"--help"}


@pytest.mark.parametrize(
    "line, answer",
    [
        ("record --output ", "files"),
        ("record -o ", "files"),
        ("agent --output-dir=", "folders"),
        ("report --lines ", "files"),
        ("report --sort ", "words self total"),
        ("record -- ", "programs"),
        ("record -- python3 --pid ", "files"),
        ("record --rate ", "words"),
        ("unknown ", ""),
    ],
)
def test_what_may_come_next(pyprof, line, answer):
    assert (
        pyprof("manual", "candidates", *line.split(" ")).succeed().output.split() == answer.split()
    )
