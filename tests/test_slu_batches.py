import json
from pathlib import Path

import numpy as np

import backchannel
from backchannel.agents.slu.answers import BatchSampler

CASE = Path(__file__).parent / "cases" / "rare-intent"


def test_every_row_is_drawn_as_often_whatever_its_length():
    lengths = np.repeat([3, 4, 9], [40, 5, 1])
    sampler = BatchSampler(lengths, batch_size=8)
    generator = np.random.default_rng(0)
    batches = [sampler.draw(generator) for _ in range(5600)]
    assert all(len(set(lengths[rows])) == 1 for rows in batches)
    np.testing.assert_allclose(np.bincount(np.concatenate(batches)), 800, rtol=0.12)


def test_the_only_example_of_an_intent_gets_that_intent(tmp_path):
    expected = json.loads((CASE / "expected.json").read_text())
    agent = backchannel.train(str(CASE / "nlu.yml"), out=tmp_path / "a", encoder="scratch")
    assert {text: backchannel.predict(agent, text).intent for text in expected} == expected
