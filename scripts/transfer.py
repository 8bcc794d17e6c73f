"""The same as `dail transfer`."""

import sys

from dail.cli import main

if __name__ == "__main__":
    sys.exit(main(["transfer", *sys.argv[1:]]))
