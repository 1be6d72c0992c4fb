"""What a result says about why dialogs failed."""

import numpy as np

import backchannel


class WithoutPhones:
    """The expert, but it never gives a phone number."""

    def __init__(self):
        self._expert = backchannel.load_agent("expert")
        self._allowed = np.array(["Phone" not in act for act in backchannel.SYSTEM_ACTS])

    def act(self, observations):
        return self._expert.act(observations) * self._allowed


def test_a_domain_counts_only_in_the_dialogs_that_reach_it():
    silent = backchannel.evaluate("silent", dialogs=200)
    expert = backchannel.evaluate("expert", dialogs=200)
    assert sum(domain.count for domain in expert.domains.values()) > 300
    assert 200 <= sum(domain.count for domain in silent.domains.values()) < 250


def test_causes_add_up_to_the_failures_and_a_domain_has_those_who_gave_up():
    result = backchannel.evaluate("random", dialogs=200)
    assert sum(result.failures.values()) == round(200 * (1 - result.mean("success"))) > 0
    for domain in result.domains.values():
        assert sum(domain.failures.values()) == round(domain.count * (1 - domain.success.mean))
    assert "user_gave_up" in result.domains["restaurant"].failures


def test_a_failed_example_marks_the_turn_and_gives_the_missing_value():
    examples = backchannel.evaluate(WithoutPhones(), dialogs=200).examples
    failed = [example for example in examples if example.verdict != "success"]
    assert failed
    for example in failed:
        speaker, said = example.turns[example.wrong_turn]
        [phone] = {word for word in example.correction.replace(".", " ").split() if word.isdigit() and len(word) > 9}
        assert (speaker, phone in said) == ("system", False)
    assert all(example.wrong_turn is None for example in examples if example not in failed)
