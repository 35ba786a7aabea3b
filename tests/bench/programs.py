"""The benchmark's programs, in one file's reach. Usage: python programs.py NAME

They are the end-to-end tests' own; tests/e2e/programs/target.py describes how they behave.
"""

import os
import sys

sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), "../e2e/programs"))

import chains
import target
import workloads

if __name__ == "__main__":
    target.run({**vars(chains), **vars(workloads)})
