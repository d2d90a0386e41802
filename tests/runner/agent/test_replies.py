import pytest

from fieldlift.config.loading import build_config
from fieldlift.records import Observation
from fieldlift.runner.agent.actions import parse_action
from fieldlift.runner.agent.formats import format_for
from fieldlift.runner.agent.replies import read_labelled

GAME = Observation("Action", "", ("go to desk 1", "go to desk 12", "look", "take cd 1 from desk 1"))
QUESTION = Observation("Answer", "")


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("I should look first.\nAction: go to desk 1", "go to desk 1"),
        ("Action: go to desk 12.", "go to desk 12"),
        ("**Action:** `Go to Desk 1`", "go to desk 1"),
        ("**Action: look**", "look"),
        ("Thought 2: no luck.\nAction 2: look (to be sure)", "look"),
        ("Action:\nlook", "look"),
        ("Action: look\nNo, wait.\nAction: go to desk 1", "go to desk 1"),
        ("Action: look\nObservation: a desk.\nAction: go to desk 1", "look"),
        ("Action: look\n\nThe reason for this action: it is dark.", "look"),
        ("Action: go to desk 1\n**Next action:** take cd 1 from desk 1", "go to desk 1"),
        ("My last action: go to desk 1.\nObservation: a desk.\nAction: look", "look"),
        ("So I take this action: look", "look"),
        ("Action:\n```\nlook\n```", "look"),
        ("Action:\n- look", "look"),
        ("look", "look"),
        ("<action>look</action>", "look"),
        ("Action: <action>go to desk 1</action>\n<action>look</action>", "go to desk 1"),
        (
            "Action: go to desk 1\nYou see a cd. No one is here.\nAction: take cd 1 from desk 1",
            "go to desk 1",
        ),
        ("Action 1: look\nAction 2: go to desk 1", "look"),
        ("Action: look\n\nThought: the cd is there.\nAction: go to desk 1", "look"),
        ("go to desk 1\nlook", "go to desk 1"),
        ("> go to desk 1\nYou see a cd.\n> look", "go to desk 1"),
        ("go to desk 1\n\nObservation: a desk.\nAction: look", "go to desk 1"),
        ("go to desk 1\nNo, wait.\nlook", "look"),
        ("Action: go to desk 1 and then look", "go to desk 1"),
        ("Action:\n1. go to desk 1\n2. look", "go to desk 1"),
        ("Action: I'll go to desk 1.", "go to desk 1"),
        ('```json\n{\n  "thought": "dark",\n  "action": "look"\n}\n```', "look"),
        ("\\boxed{\\text{look}}", "look"),
        ("Action: I will not look", None),
        ("Action: look\nor go to desk 1", None),
        ("Action: fly\nYou fly.\nAction: look", None),
        ("Action: look, or go to desk 1", None),
        ("Action: go to desk 13", None),
        ("Action: go to desk", None),
        ("Action: look at desk 1", None),
        ("Action: don't look", None),
        ("I could look, or go to desk 1.", None),
        ("", None),
    ],
)
def test_the_last_labelled_line_must_be_an_offered_action(reply, action):
    assert read_labelled(reply, GAME, False).action == action


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("6 x 7 = 42.\nAnswer: 42", "42"),
        ("**Final Answer:** 42\nI hope that helps!", "42"),
        ("Answer: 41\nThat was wrong.\nAnswer: 42", "42"),
        ("Answer:\n1 2\n3 4", "1 2\n3 4"),
        ("Answer: 41\nThat was wrong. Corrected answer: 42", "42"),
        ("Answer: 41\nThat was wrong, so the final answer: 42", "42"),
        ("Answer: 42\n\nTo check the answer: 42 / 6 = 7.", "42"),
        ("Answer: 42\n\nHere is how I got the answer:\n6 x 7", "42"),
        ("To get the answer: subtract 7.\n\\boxed{18}", "18"),
        ("First \\boxed{9}.\nSo it is $\\boxed{18}$.\nI hope that helps!", "18"),
        ("\\boxed{9} is half.\nAnswer: 18", "18"),
        ("Answer:", None),
    ],
)
def test_a_free_answer_is_the_text_after_the_last_label(reply, answer):
    assert read_labelled(reply, QUESTION, False).action == answer


ROOM = (
    "put cup 1 in/on shelf 2",
    "take red pen 1 from desk 2",
    "open safe 1",
    "open box 1",
    "open box 2",
    "turn off lamp",
    "do not disturb",
)


@pytest.mark.parametrize(
    ("action", "meant", "others"),
    [
        (
            ROOM[0],
            [
                "put cup 1 on shelf 2",
                "Put the cup 1 into the shelf 2.",
                "put cup on shelf",
                "put cup1 in shelf2",
            ],
            ["put cup 2 on shelf 2", "put cup 1 on shelf 1", "put cup 1 under shelf 2", "put shelf 2"],
        ),
        (
            ROOM[1],
            ["take pen", "take the red pen 1", "take pen from desk"],
            ["take pen 2", "take desk 2", "take"],
        ),
        (ROOM[2], ["open safe", "open_safe_1"], ["close safe 1", "open box", "open", "do not open safe 1"]),
        (ROOM[5], ["turn off the lamp"], ["turn on lamp"]),
        (ROOM[6], ["Do not disturb!"], ["do disturb"]),
    ],
)
def test_an_action_may_be_shortened_if_it_can_mean_only_one(action, meant, others):
    seen = Observation("Action", "", ROOM)
    read = {text: read_labelled(f"Action: {text}", seen, False).action for text in meant + others}
    assert read == dict.fromkeys(meant, action) | dict.fromkeys(others)


@pytest.mark.parametrize("rejected", ["The dock is wrong.", "Anything but the dock.", "The dock? No."])
def test_an_action_that_the_reply_rejects_is_not_chosen(rejected):
    assert parse_action(rejected, ("dock", "lobby")) is None
    assert parse_action(f"{rejected} The lobby.", ("dock", "lobby")) == "lobby"


def test_a_free_command_is_the_first_one_and_one_line_unless_it_is_code():
    seen = Observation("Action", "")
    assert (
        read_labelled("Action: go north\nyou see a door\nAction: open it", seen, False).action == "go north"
    )
    assert read_labelled("Action: SELECT a\nFROM b", seen, False).action == "SELECT a\nFROM b"


def test_an_answer_that_the_token_limit_cut_short_is_not_read():
    assert read_labelled("So:\nAnswer: 12", QUESTION, True).cut_off
    assert read_labelled("Action: go to desk 1", GAME, True).action is None  # It might have been desk 12.
    assert read_labelled("Answer: 12\nTo see wh", QUESTION, True).action == "12"
    assert read_labelled("#### 12\n\nQuestion: What", QUESTION, True).action == "12"
    assert read_labelled("<answer>12</answer> To see wh", QUESTION, True).action == "12"
    for code in "Answer: SELECT a\nFROM b\nWHE", "Answer:\n```\nSELECT a\n", "<answer>1", "Answer:\n1 2\n3":
        assert read_labelled(code, QUESTION, True).cut_off


def test_the_thought_is_what_comes_before_the_action():
    assert read_labelled("It is dark.\n**Action:** look\nDone.", GAME, False).thought == "It is dark."


@pytest.mark.parametrize("agent", ["step", "react"])
@pytest.mark.parametrize("stage", ["Action", "Answer"])
def test_free_text_is_asked_for_under_the_label_that_its_notes_use(agent, stage):
    assert format_for(build_config({"agent": agent}), Observation(stage, "A cave.")).label == stage
