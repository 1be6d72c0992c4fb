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
    "envs.sim.observation": ("FEATURES",),
    "envs.protocols": ("Agent", "Detector", "Exchange"),
    "envs.users": ("Users",),
    "feedback.detectors": ("Noise", "load_detector"),
    "feedback.log_format": ("Log",),
    "feedback.importing": ("import_log",),
    "feedback.exporting": ("export_log",),
    "feedback.text": ("detect_feedback", "fit_text_detector"),
    "agents.loading": ("load_agent",),
    "agents.town_slu": ("town_slu",),
    "agents.deployment": ("log_dialogs", "log_replay"),
    "agents.training": ("train", "train_from_log"),
    "eval.off_policy": ("estimate",),
    "eval.demo": ("demo",),
    "eval.suites": ("bench",),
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
