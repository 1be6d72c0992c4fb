"""CLINC150, MASSIVE and Snips JSON, as their makers publish them."""

from backchannel.data.clinc import clinc150_parts
from backchannel.envs.slu_data import load_slu_data


def test_clinc150_is_a_named_data_set_with_domains_and_its_out_of_scope_parts_apart(public_data):
    data = load_slu_data(public_data("clinc150"))
    assert (len(data.train), len(data.test)) == (18_000, 4_500)
    assert len({utterance.intent for utterance in data.train}) == 150
    assert len({utterance.domain for utterance in data.train}) == 10
    assert {utterance.domain for utterance in data.test if utterance.intent == "pin_change"} == {"banking"}
    assert [utterance.intent for utterance in clinc150_parts()["oos_test"]] == ["oos"] * 1000
