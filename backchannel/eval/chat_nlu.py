"""The SLU model that reads a person's words in a chat, unless they bring their own."""

import hashlib
import os
import tempfile
from pathlib import Path

import msgspec
import platformdirs

from backchannel.agents.learners.slu.supervised import Supervised
from backchannel.agents.loading import load_slu_agent
from backchannel.cache import can_cache
from backchannel.envs.slu_data import simulated_utterances
from backchannel.protocols import SluAgent
from backchannel.simulator.world import World
from backchannel.tasks.training import train

_DIALOGS = 2500
_SETTINGS = {
    "max_steps": 700,
    "width": 64,
    "word_dropout": 0.3,  # people's words differ from the templates'
}


def reader_for(world: World, progress: bool) -> SluAgent:
    """Trained once for each database, on what its simulated users say, and kept in the user's cache if it can be."""
    utterances = simulated_utterances(world, _DIALOGS, 0)
    lines = msgspec.json.Encoder().encode_lines(utterance._asdict() for utterance in utterances)
    digest = hashlib.sha256(lines).hexdigest()[:16]
    folder = platformdirs.user_cache_path("backchannel") / "readers" / digest
    if os.access(folder, os.R_OK):  # Path.exists raises where the cache is closed to us
        return load_slu_agent(folder)
    with tempfile.TemporaryDirectory() as scratch:
        if not can_cache(folder.parent, "chat's reader", "XDG_CACHE_HOME"):
            folder = Path(scratch) / "reader"
        data = Path(scratch) / "utterances.jsonl"
        data.write_bytes(lines)
        settings = Supervised.defaults.model_dump() | _SETTINGS  # small batches, so that a first chat starts soon
        train(str(data), out=folder, encoder="scratch", settings=settings, progress=progress)
        return load_slu_agent(folder)
