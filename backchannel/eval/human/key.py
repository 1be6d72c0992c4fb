"""The key of a study: which agent was on which side. Judges never get it."""

from typing import Literal

from pydantic import BaseModel

from backchannel.outputs import mentions

KEY = "key.json"
PAGE = "judges/judge.html"
CROWD_TABLE = "judges/crowd.csv"

Side = Literal["left", "right"]

is_key = mentions('"first_agent_sides"')


class Key(BaseModel):
    format_version: Literal[1] = 1
    agents: tuple[str, str]
    data: str
    environment: str
    seed: int
    first_agent_sides: dict[str, Side]
    """By item."""
