"""Logging a chat agent with simulated users."""

import itertools
import math
from collections.abc import Iterator

import pyarrow as pa

from backchannel.agents.chat.prompts import with_system_prompt
from backchannel.agents.chat.protocols import ChatAgent
from backchannel.errors import InputError
from backchannel.feedback.logs.chat_rows import ChatDialog, ChatTurn, chat_table
from backchannel.feedback.logs.format import Manifest, in_groups
from backchannel.plugins import detector_name
from backchannel.protocols import Agent, Detector, detect_with_probabilities, require_supplied
from backchannel.simulator.streams import LOGGING
from backchannel.tasks.base import LoggingOptions, LogRows
from backchannel.tasks.chat.playing import ChatRun, Dialog

_BLOCK_TURNS = 256


def simulate(agent: ChatAgent | Agent, data: str, manifest: Manifest, options: LoggingOptions, dialogs: int) -> LogRows:
    require_supplied(options.detector, ("acts", "text", "opinion"), "the simulator")
    run = ChatRun(agent, data, dialogs, options.seed, LOGGING, options.users, options.chat, options.threads)
    manifest.data = run.chat.world.name
    manifest.data_checksum = run.chat.world.checksum
    manifest.environment = run.environment
    manifest.users = options.users

    def blocks() -> Iterator[pa.Table]:
        logged = (_logged(dialog, run, options.detector) for dialog in run.play() if dialog.episode.turns)
        groups = in_groups(logged, _BLOCK_TURNS)
        first = next(groups, None)
        if first is None:
            raise InputError("The agent finished no turn, so there is nothing to log.")
        yield from map(chat_table, itertools.chain([first], groups))

    return LogRows(blocks(), while_writing=run.resumable)


def _logged(dialog: Dialog, run: ChatRun, detector: Detector) -> ChatDialog:
    """A turn that the agent left unfinished, by raising an exception, has no row."""
    episode = dialog.episode
    messages = episode.messages()
    feedback, probabilities = detect_with_probabilities(detector, episode.exchange(detector.needs))
    turns = []
    end = 0
    for turn, rating, probability in zip(episode.turns, feedback.tolist(), probabilities.tolist(), strict=True):
        is_rated = not math.isnan(rating)
        turns.append(
            ChatTurn(
                prompt=messages[end : turn.start],
                response=messages[turn.start : turn.end],
                feedback=rating == 1 if is_rated else None,
                source=detector_name(detector) if is_rated else None,
                negative_probability=None if math.isnan(probability) else 1 - probability,
                truth_feedback=not turn.complaints,
            )
        )
        end = turn.end
    turns[0].prompt = with_system_prompt(turns[0].prompt, run.system_prompt)
    return ChatDialog(
        dialog.attempt.episode,
        turns,
        closing=messages[end : end + 1],
        tools=run.tools,
        terminated=episode.is_over and not episode.is_truncated,
        truth_success=dialog.stopped_by is None and episode.failure() is None,
    )
