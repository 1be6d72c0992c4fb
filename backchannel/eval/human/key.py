"""The key of a study: which agent was on which side. Judges never get it."""

from typing import Literal

from pydantic import BaseModel

KEY = "key.json"


class Key(BaseModel):
    format_version: Literal[1] = 1
    agents: tuple[str, str]
    data: str
    environment: str
    seed: int
    first_agent_sides: dict[str, Literal["left", "right"]]
    """By item."""
