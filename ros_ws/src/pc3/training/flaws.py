"""How training reports a model that failed a check."""

from pc3.support.errors import InputError, Pc3Error


class Flawed(Pc3Error):
    """A model failed a check, so that training again may help."""

    def __init__(self, how: str) -> None:
        super().__init__(how)
        self.how = how

    def __str__(self) -> str:
        return f"no bundle written: the latent is {self.how}"


class GoalUnseen(InputError):
    """The recordings do not show the goal, so that resuming would not help."""


class Folded(Flawed):
    """Two poses share a code, so that a larger code may help."""
