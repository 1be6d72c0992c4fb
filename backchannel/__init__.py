"""Improve dialog systems from user feedback, and measure whether it worked.

Importing this package registers its Gymnasium environments. Each name below is loaded on first use, so that
evaluating an agent never waits for torch.
"""

import importlib
from typing import TYPE_CHECKING

import gymnasium

# Editors and type checkers read these imports, and Python reads the table below. A test holds the two together.
if TYPE_CHECKING:
    from backchannel.agents.chat.faults import ServerError as ServerError
    from backchannel.agents.chat.openai_agent import OpenAIAgent as OpenAIAgent
    from backchannel.agents.chat.protocols import ChatAgent as ChatAgent
    from backchannel.agents.convlab2_policy import convlab2_policy as convlab2_policy
    from backchannel.agents.learners.online.training import train_online as train_online
    from backchannel.agents.loading import load_agent as load_agent
    from backchannel.agents.slu.prediction import predict as predict
    from backchannel.data.catalog import list_data as list_data
    from backchannel.data.download import fetch_data as fetch_data
    from backchannel.data.drafting.writing import init_schema as init_schema
    from backchannel.data.predictions import Entity as Entity
    from backchannel.data.predictions import Prediction as Prediction
    from backchannel.data.utterances import Utterance as Utterance
    from backchannel.data.vocabulary import FEATURES as FEATURES
    from backchannel.data.vocabulary import SYSTEM_ACTS as SYSTEM_ACTS
    from backchannel.data.vocabulary import decode_action as decode_action
    from backchannel.data.vocabulary import encode_action as encode_action
    from backchannel.envs.slu_data import load_slu_data as load_slu_data
    from backchannel.envs.slu_data import town_slu as town_slu
    from backchannel.errors import InputError as InputError
    from backchannel.eval.bench.running import bench as bench
    from backchannel.eval.demo import demo as demo
    from backchannel.eval.evaluation import evaluate as evaluate
    from backchannel.eval.evaluation import score as score
    from backchannel.eval.evaluation import score_dialogs as score_dialogs
    from backchannel.eval.human.exporting import human_export as human_export
    from backchannel.eval.human.scoring import human_score as human_score
    from backchannel.eval.leaderboard.building import leaderboard as leaderboard
    from backchannel.eval.off_policy import estimate as estimate
    from backchannel.eval.report.reporting import report as report
    from backchannel.eval.schema_report import check_schema as check_schema
    from backchannel.eval.talking import Chat as Chat
    from backchannel.feedback.detectors.fitted import fit_text_detector as fit_text_detector
    from backchannel.feedback.detectors.loading import load_detector as load_detector
    from backchannel.feedback.detectors.noise import Noise as Noise
    from backchannel.feedback.detectors.transcripts import detect_feedback as detect_feedback
    from backchannel.feedback.logs.format import Log as Log
    from backchannel.feedback.logs.format import shuffle_feedback as shuffle_feedback
    from backchannel.protocols import Agent as Agent
    from backchannel.protocols import Detector as Detector
    from backchannel.protocols import Exchange as Exchange
    from backchannel.protocols import SluAgent as SluAgent
    from backchannel.simulator.user_presets import Users as Users
    from backchannel.tasks.collecting import log_dialogs as log_dialogs
    from backchannel.tasks.collecting import log_replay as log_replay
    from backchannel.tasks.exporting import export_log as export_log
    from backchannel.tasks.importing import import_log as import_log
    from backchannel.tasks.results import Result as Result
    from backchannel.tasks.slu.examples import export_examples as export_examples
    from backchannel.tasks.training import train as train
    from backchannel.tasks.training import train_from_log as train_from_log

_EXPORTS = {
    "errors": ("InputError",),
    "data.catalog": ("list_data",),
    "data.download": ("fetch_data",),
    "data.drafting.writing": ("init_schema",),
    "data.vocabulary": ("FEATURES", "SYSTEM_ACTS", "decode_action", "encode_action"),
    "protocols": ("Agent", "Detector", "Exchange", "SluAgent"),
    "simulator.user_presets": ("Users",),
    "feedback.detectors.noise": ("Noise",),
    "feedback.detectors.loading": ("load_detector",),
    "feedback.logs.format": ("Log", "shuffle_feedback"),
    "tasks.importing": ("import_log",),
    "tasks.exporting": ("export_log",),
    "feedback.detectors.fitted": ("fit_text_detector",),
    "feedback.detectors.transcripts": ("detect_feedback",),
    "agents.loading": ("load_agent",),
    "agents.chat.faults": ("ServerError",),
    "agents.chat.openai_agent": ("OpenAIAgent",),
    "agents.chat.protocols": ("ChatAgent",),
    "agents.slu.prediction": ("predict",),
    "agents.convlab2_policy": ("convlab2_policy",),
    "agents.learners.online.training": ("train_online",),
    "data.predictions": ("Entity", "Prediction"),
    "data.utterances": ("Utterance",),
    "tasks.results": ("Result",),
    "eval.leaderboard.building": ("leaderboard",),
    "eval.human.exporting": ("human_export",),
    "eval.human.scoring": ("human_score",),
    "eval.talking": ("Chat",),
    "envs.slu_data": ("load_slu_data", "town_slu"),
    "tasks.collecting": ("log_dialogs", "log_replay"),
    "tasks.slu.examples": ("export_examples",),
    "tasks.training": ("train", "train_from_log"),
    "eval.off_policy": ("estimate",),
    "eval.report.reporting": ("report",),
    "eval.schema_report": ("check_schema",),
    "eval.demo": ("demo",),
    "eval.bench.running": ("bench",),
    "eval.evaluation": ("evaluate", "score", "score_dialogs"),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:  # or a misspelt name would pass a type check
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


gymnasium.register(
    "backchannel/Dialog-v0",
    entry_point="backchannel.envs.dialog_env:DialogEnv",
    vector_entry_point="backchannel.envs.dialog_vector_env:DialogVectorEnv",
)
gymnasium.register(
    "backchannel/MultiWOZ-v0",
    entry_point="backchannel.envs.dialog_env:MultiWOZEnv",
    vector_entry_point="backchannel.envs.dialog_vector_env:MultiWOZVectorEnv",
)
gymnasium.register(
    "backchannel/SLUReplay-v0",
    entry_point="backchannel.envs.slu_replay:SLUReplayEnv",
    vector_entry_point="backchannel.envs.slu_replay:SLUReplayVectorEnv",
)
gymnasium.register("backchannel/ConvLab2-v0", entry_point="backchannel.envs.convlab2.env:ConvLab2Env")
gymnasium.register("backchannel/Chat-v0", entry_point="backchannel.envs.chat.env:ChatEnv")
