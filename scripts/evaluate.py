"""The same as `dail evaluate`."""

import sys

from dail.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
