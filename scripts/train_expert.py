"""The same as `dail train`."""

import sys

from dail.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
