#!/usr/bin/env python3
"""The same program as the installed `ladder` command."""

import sys

from ladder.cli import main

if __name__ == "__main__":
    sys.exit(main())
