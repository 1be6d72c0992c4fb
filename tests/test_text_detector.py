"""The `text` detector, on model-written exchanges and on people's."""

import numpy as np
import pytest

import backchannel
from backchannel.protocols import Exchange, Wording, detect_with_probabilities

BOOKED = ("Book a table for two at six.", "Your table for two is booked for 6 pm.")
CONFIRMING = ("Book a table at Luigi's.", "A table for 2 at Luigi's at 6 pm, is that right?")
OFFERING = ("Find me a hotel in Oslo.", "The Grand is in Oslo. Would you like me to book it?")
ANYTHING_ELSE = ("What's my balance?", "Your balance is $40. Anything else?")
GREETED = ("Hi", "Hello! How can I help you today?")
WEATHER = ("What's the weather in Paris?", "It's sunny and 21 degrees.")
LONG = "Here is what our policy says about **baggage** on each fare.\n" + "- Bags cost extra on some routes.\n" * 300


def judge(*turns):
    exchange = Exchange(np.zeros(len(turns), np.uint64), text=list(turns))
    return detect_with_probabilities(backchannel.load_detector("text"), exchange)


def cases(before, *replies):
    return [Wording(*before, reply) for reply in replies]


NEGATIVE = [
    *cases(BOOKED, "That's not what I asked for.", "thats wrong", "No, I said seven.", "No.", "Wrong day!", "Stop."),
    *cases(BOOKED, "That\N{RIGHT SINGLE QUOTATION MARK}s not exactly what I wanted", "You got the time wrong"),
    *cases(BOOKED, "Thanks, but that isn't what I meant.", "Great, thanks for nothing.", "Ugh, this is useless"),
    *cases(BOOKED, "I didn't ask for that", "you're not listening", "Can I talk to a real person?", "agent please"),
    *cases(BOOKED, "I meant tomorrow", "Huh?", "Not helpful.", "That's the wrong restaurant", "NO NO NO"),
    *cases(BOOKED, "Why did you book six? I wanted seven.", "Seven, not six!", "It didn't work.", "This isn't helping"),
    *cases(BOOKED, "I don't think that's right", "Oh great, wrong again.", "That's not the time I asked for"),
    *cases(BOOKED, "That's no good", "doesn't help", "I don't want that.", "I'm getting frustrated", "listen to me"),
    *cases(CONFIRMING, "No.", "Nope, four of us.", "Make it 7 pm.", "Yes, but make it three people.", "For four."),
    *cases(CONFIRMING, "/deny", "???"),
    *cases(ANYTHING_ELSE, "No, I meant my savings account.", "That can't be right."),
    *cases(WEATHER, "What's the weather in Paris?", "weather paris"),
    Wording("Do you have Thai food?", "Sorry, there is no place serving Greek food.", "Italian, then"),
    Wording("Play some rock music", "Playing jazz music.", "I'd like to hear rock"),
    Wording("How do I reset my password?", "We open at nine.", "I forgot my password and need a new one"),
    Wording("how do I reset my password", "opening_hours", "password reset"),
    Wording("cancel my order", "Sorry, I didn't understand that.", "okay"),
    Wording("cancel my order", "nlu_fallback", "where is the shop"),
    Wording("Cancel my order", "", "cancel the order please"),
    Wording("播放爵士乐", "今天是晴天", "播放爵士乐"),
    Wording("Can I bring my dog?", LONG, "You didn't answer my question."),
    Wording("OK", "Anything else?", "What is the hotel's phone?", ("The phone of the hotel?", "It is in the north.")),
]
POSITIVE = [
    *cases(BOOKED, "Great, that's exactly what I asked for", "Just what I wanted!", "Not bad at all, thanks."),
    *cases(BOOKED, "No problem.", "No, thanks, that's all.", "Nothing wrong with that.", "That's not a problem."),
    *cases(BOOKED, "Actually, make it seven.", "I changed my mind, cancel that.", "Sorry, I gave you the wrong day."),
    *cases(BOOKED, "I can't wait!", "You're not wrong.", "I don't need parking.", "Also book a table for Friday."),
    *cases(BOOKED, "Never mind the taxi, we'll walk.", "No complaints here", "No way, that's amazing!"),
    *cases(BOOKED, "I couldn't have asked for more.", "Thanks, you didn't get anything wrong"),
    *cases(BOOKED, "Hold on, let me get a pen.", "No, that's perfect.", "Wait, I just remembered that I'm busy."),
    *cases(CONFIRMING, "Yes.", "That's right. Do they have wine?", "On second thought, let's go at 7.", "Sounds good"),
    *cases(CONFIRMING, "No changes, go ahead.", "No, my mistake, we are three.", "uh huh", "That would be lovely"),
    *cases(OFFERING, "No.", "No, thanks.", "Not right now.", "No, I don't need a booking.", "No, what's its address?"),
    *cases(ANYTHING_ELSE, "No.", "Nope, I'm good.", "No, thank you, that is all I need."),
    *cases(GREETED, "Something is wrong with my card.", "I was charged the wrong amount.", "My app isn't working."),
    *cases(GREETED, "I need a room for one person.", "Where is the nearest bus stop?", "Stop the music"),
    *cases(WEATHER, "What's the weather in Rome?", "And the weather tomorrow?", ""),
    Wording("I need a flight.", "Where to?", "A flight to Oslo."),
    Wording("I need a hotel.", "Do you need parking?", "No, I don't need parking."),
    Wording("I need a hotel.", "Which area would you like?", "No preference."),
    Wording("I need a hotel.", "Any allergies or special needs?", "No"),
    Wording("Find a Thai place.", "Sorry, there are no Thai places nearby.", "How about Italian?"),
    Wording("Can I move my flight?", "I can't do that. Shall I transfer you?", "Yes, transfer me to a human agent."),
    Wording("My router broke", "Is the light on?", "No, it is not working."),
    Wording("My parcel came", "What is the problem with it?", "It is the wrong size."),
    Wording("play some jazz", "play_music: genre jazz", "set an alarm for six"),
    Wording("What is the baggage policy?", LONG, "Thanks. How much is a second bag?"),
    Wording("", "", ""),
]


@pytest.mark.parametrize("turn", NEGATIVE, ids=lambda turn: turn.reply)
def test_what_counts_against_a_turn(turn):
    assert judge(turn)[0].tolist() == [0]


@pytest.mark.parametrize("turn", POSITIVE, ids=lambda turn: turn.reply)
def test_negation_politeness_and_a_change_of_mind_are_no_complaints(turn):
    assert judge(turn)[0].tolist() == [1]


def test_the_probability_follows_the_evidence_and_mixed_evidence_gives_no_feedback():
    feedback, probabilities = judge(
        *cases(BOOKED, "That's wrong."),
        Wording("Play some rock music", "Now playing some jazz music.", "Set an alarm"),
        *cases(BOOKED, "Call a taxi.", "Perfect, thanks!"),
    )
    np.testing.assert_array_equal(feedback, [0, np.nan, 1, 1])
    assert (np.diff(probabilities) > 0).all()


def test_going_on_after_a_remark_says_nothing_of_the_answer_to_it():
    feedback, _ = judge(
        *(Wording(remark, "play_music", "Set an alarm") for remark in ("Thanks a lot!", "That's wrong"))
    )
    assert np.isnan(feedback).all()


def test_a_users_detector_may_give_probabilities_and_they_are_checked():
    class Plain:
        needs = ("text",)

        def detect(self, exchange):
            return [1]

    class Sure(Plain):
        def probabilities(self, exchange):
            return [1.5]

    exchange = Exchange(np.zeros(1, np.uint64), text=cases(BOOKED, "ok"))
    assert np.isnan(detect_with_probabilities(Plain(), exchange)[1]).all()
    with pytest.raises(backchannel.InputError, match="from 0 to 1"):
        detect_with_probabilities(Sure(), exchange)
