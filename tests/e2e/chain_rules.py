"""Which stacks the programs in programs/chains.py can really have."""

import re

CHAINS = [
    "calls",
    "two_threads",
    "generators",
    "short_generators",
    "callbacks",
    "exceptions",
    "coroutines",
    "awaits",
]
UNREADABLE = "[unreadable]"


def depth_below_root(functions):
    """The length of a stack's chain, or None if the stack never existed."""
    if functions == ["[unsampled]"]:
        return 0
    names = [name for name in functions if not name.startswith("[")]
    if "root" not in names:
        only_outer_frames = not any(re.fullmatch(r"[abc]\d", name) for name in names)
        return 0 if UNREADABLE in functions and only_outer_frames else None
    if names[0] not in ("<module>", "_bootstrap"):
        return None
    chain = names[names.index("root") + 1 :]
    in_order = all(name == f"{chain[0][0]}{level}" for level, name in enumerate(chain, 1))
    return len(chain) if in_order else None


class Verdict:
    """Sorts (functions, seconds) pairs into `impossible`, `lost` and `whole` seconds."""

    def __init__(self, stacks):
        self.impossible = self.lost = self.whole = self._depth_seconds = 0
        self.examples = []
        for functions, seconds in stacks:
            depth = depth_below_root(functions)
            if depth is None:
                self.impossible += seconds
                self.examples.append(";".join(functions))
            elif UNREADABLE in functions:
                self.lost += seconds
            else:
                self.whole += seconds
                self._depth_seconds += depth * seconds
        self.total = self.impossible + self.lost + self.whole
        self.mean_depth = self._depth_seconds / (self.whole or 1)


def assert_true_stacks(profile, least_whole=0.6):
    """After a stall pyprof keeps off that core for a while, and from afar a tenth is whole."""
    verdict = Verdict((sample.functions, sample.values["wall"]) for sample in profile)
    # The aim is one reading in a thousand. One alone can weigh as much as the stall that follows
    # it, so each wrong stack counts once.
    wrong = [sample for sample in profile if depth_below_root(sample.functions) is None]
    assert len(wrong) <= 1 + 0.002 * profile.total("samples"), verdict.examples
    assert verdict.impossible <= 0.05 * verdict.total, verdict.examples
    assert verdict.total > 0 and verdict.whole >= least_whole * verdict.total, profile
    return verdict
