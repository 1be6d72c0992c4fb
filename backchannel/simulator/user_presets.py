"""How simulated users show their opinion."""

from dataclasses import asdict, dataclass

from backchannel.errors import choose, require_range
from backchannel.simulator.state import Style
from backchannel.simulator.structs import Memory


@dataclass(frozen=True)
class Users:
    """How simulated users show their opinion. The defaults are those of the preset `typical`."""

    expressiveness: float = 0.8
    """The chance that a bad turn draws a retry or an interruption."""
    noise: float = 0.06
    """The chance that a good turn draws one all the same."""
    impatience: float = 0.0
    """The chance of leaving, at each turn that is the third or a later bad one in a row."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            require_range(name, value, 0, 1)

    def style(self) -> Memory:
        """As the kernels take it."""
        style = Style.new()
        style.expressiveness = self.expressiveness
        style.noise = self.noise
        style.impatience = self.impatience
        return style.memory()


PRESETS = {"typical": Users(), "blunt": Users(0.95, 0.02, 0.2), "reserved": Users(0.55, 0.12, 0.0)}


def resolve_users(users: Users | str) -> Users:
    return users if isinstance(users, Users) else choose("user preset", users, PRESETS)
