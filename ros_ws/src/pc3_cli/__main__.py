"""`python -m pc3_cli` is `pc3`."""

import sys

from pc3_cli.main import main

if __name__ == "__main__":
    sys.exit(main())
