"""Checkpoints and results that hold a setting's earlier name are read with today's."""

import json
import shutil
from pathlib import Path

import backchannel
from backchannel.tasks.results import Result

STORED = Path(__file__).parent / "stored" / "v1"

OLD = {"width": 64, "selectivity": 1, "own_acts": 0.1, "foresight": 0.2, "suspicion": 3, "habit": 0.4, "discount": 0.5}
NEW = {
    "critic_width": 64,
    "inverse_temperature": 1,
    "merge_probability": 0.1,
    "future_weight": 0.2,
    "harm_penalty": 3,
    "policy_logit_weight": 0.4,
    "discount": 0.5,
}


def stored_settings(learner, folder):
    card = shutil.copytree(STORED / "agent", folder / "agent") / "agent.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"learner": learner, "settings": OLD}))
    return backchannel.load_agent(card.parent).card.settings


def test_a_stored_checkpoint_gets_the_new_names(tmp_path):
    assert stored_settings("blame", tmp_path) == NEW


def test_another_learners_settings_keep_their_names(tmp_path):
    assert stored_settings("Mine", tmp_path) == OLD


def test_a_stored_result_gets_the_new_names():
    record = json.loads((STORED / "result.json").read_text())
    record["training"][0] |= {"learner": "blame", "settings": OLD}
    assert Result.model_validate(record).training[0].settings == NEW
