"""Asking before a rig moves."""

import sys

from pc3.support.errors import InputError, Pc3Error


def ask_consent(what: str, cause: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(f"{cause} moves the rig; add --yes to consent where it cannot ask")
    print(f"{what}. Is the rig at rest, with everyone clear? [y/N] ", end="", file=sys.stderr)
    sys.stderr.flush()
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Pc3Error("the rig was not moved")
