"""Improve dialog systems from user feedback, and measure whether it worked.

Importing this package registers its Gymnasium environments. Each name below is loaded on first use, so that
evaluating an agent never waits for torch.
"""

import importlib
from typing import Any

import gymnasium

_EXPORTS = {
    "errors": ("InputError",),
    "data.catalog": ("list_data",),
    "data.download": ("fetch_data",),
    "data.vocabulary": ("SYSTEM_ACTS", "decode_action", "encode_action"),
    "simulator.observation": ("FEATURES",),
    "protocols": ("Agent", "Detector", "Exchange", "SluAgent"),
    "simulator.user_presets": ("Users",),
    "feedback.detectors.noise": ("Noise",),
    "feedback.detectors.loading": ("load_detector",),
    "feedback.logs.format": ("Log",),
    "tasks.importing": ("import_log",),
    "tasks.exporting": ("export_log",),
    "feedback.detectors.text": ("fit_text_detector",),
    "feedback.detectors.transcripts": ("detect_feedback",),
    "agents.loading": ("load_agent",),
    "agents.slu.prediction": ("predict",),
    "agents.convlab2_policy": ("convlab2_policy",),
    "agents.learners.online.training": ("train_online",),
    "data.predictions": ("Entity", "Prediction"),
    "data.utterances": ("Utterance",),
    "tasks.results": ("Result",),
    "eval.blame_report": ("report",),
    "eval.leaderboard.building": ("leaderboard",),
    "eval.human.exporting": ("human_export",),
    "eval.human.scoring": ("human_score",),
    "eval.chat": ("Chat",),
    "envs.slu_data": ("load_slu_data", "town_slu"),
    "tasks.collecting": ("log_dialogs", "log_replay"),
    "tasks.training": ("train", "train_from_log"),
    "eval.off_policy": ("estimate",),
    "eval.demo": ("demo",),
    "eval.bench.running": ("bench",),
    "eval.evaluation": ("evaluate", "score", "score_dialogs"),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


gymnasium.register(
    "backchannel/MultiWOZ-v0",
    entry_point="backchannel.envs.multiwoz:MultiWOZEnv",
    vector_entry_point="backchannel.envs.multiwoz_vector:MultiWOZVectorEnv",
)
gymnasium.register(
    "backchannel/SLUReplay-v0",
    entry_point="backchannel.envs.slu_replay:SLUReplayEnv",
    vector_entry_point="backchannel.envs.slu_replay:SLUReplayVectorEnv",
)
gymnasium.register("backchannel/ConvLab2-v0", entry_point="backchannel.envs.convlab2.env:ConvLab2Env")
