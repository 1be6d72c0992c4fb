"""What all the chat episodes of one world share."""

import copy
import functools
import marshal

from backchannel.data.dialog_acts import Act
from backchannel.envs.chat.catalog import Catalog
from backchannel.envs.chat.messages import Tool
from backchannel.envs.chat.tools import entities, signatures, tool_schema
from backchannel.errors import require_range
from backchannel.language.names import listed
from backchannel.language.nlg import English
from backchannel.language.wording import wording_of
from backchannel.simulator.batch import Batch
from backchannel.simulator.state import MAX_TURNS
from backchannel.simulator.user_presets import Users, resolve_users
from backchannel.simulator.world import World

CHAT_ENVIRONMENT = "backchannel/Chat-v0"

_ROLE = """You help a user with {}.
- Look everything up with the tools, and state only what they return. If a fact is unknown, say so.
- Search with what the user has said so far. If nothing matches, say so.
- Recommend one match, or list up to five. Answer questions about the one that the user chose."""
_BOOKING = """
- Book only when the user asks, with exactly their details. You need no others. Bookings are final.
- Give the user the booking's reference. If a booking fails, say so and wait for the user."""


class ChatWorld:
    """Threads share it."""

    def __init__(self, world: World, users: Users | str = "typical", max_turns: int = MAX_TURNS) -> None:
        require_range("max_turns", max_turns, 1, MAX_TURNS)
        self.world = world
        self.users = resolve_users(users)
        self.style = self.users.style()
        self.max_turns = max_turns
        self.english = English(world)
        domains = world.ontology.domains
        wording = wording_of(world)
        self.system_prompt = _ROLE.format(listed([entities(wording, domain) for domain in domains]))
        if any(domain.details for domain in domains):
            self.system_prompt += _BOOKING
        self.signatures = signatures(domains)
        self._tools = marshal.dumps([tool_schema(signature, wording) for signature in self.signatures.values()])
        self.known_acts: dict[int, Act] = {}
        """The acts of drawn goals, by their codes. Decoding them anew would take a tenth of a turn."""
        self._blank = Batch(world, 1)
        self.catalog = functools.cache(self._catalog)

    def __reduce__(self) -> tuple[type["ChatWorld"], tuple[World, Users, int]]:
        return ChatWorld, (self.world, self.users, self.max_turns)  # the caches can't be pickled

    def _catalog(self, domain: int) -> Catalog:
        return Catalog(self.world, self.world.ontology.domains[domain])

    def new_batch(self) -> Batch:
        """One blank dialog. Its lexicon is shared, so it must be forked before it learns anything."""
        batch = copy.copy(self._blank)
        batch.memory = batch.memory.copy()
        return batch

    def tools(self) -> list[Tool]:
        """A new copy each time."""
        tools: list[Tool] = marshal.loads(self._tools)
        return tools
