from collections import Counter, defaultdict

import pytest

from fieldlift.config.loading import build_config
from fieldlift.envs.delivery.traits import LABEL
from fieldlift.errors import InputError
from tests.helpers import cli, environment, lines, played, success

SEED = 1000


def building(env, index):
    """The family and the traits, as an agent sees them."""
    line = env.first_observation(index).text.splitlines()[1]
    return env.task(index)[0]["family"], *line.removeprefix(LABEL).removesuffix(".").split(", ")


def rules(env, tasks):
    """For each family and stage, the values of every trait that explains all the right ways."""
    ways = defaultdict(lambda: defaultdict(set))
    for index in tasks:
        family, *traits = building(env, index)
        for stage, way in env.truth(index).items():
            for place, value in enumerate(traits):
                ways[family, stage, place][value].add(way)
    return {at: dict(table) for at, table in ways.items() if all(len(w) == 1 for w in table.values())}


@pytest.fixture(scope="module")
def reasoned():
    arms = "empty,growing,growing+k=1,irrelevant,corrupt"
    return played(model="scripted:reasoner", world="traits", seeds=[SEED], tasks=120, arms=arms)


def test_no_building_or_key_comes_twice_in_either_split():
    splits = [environment(SEED, world="traits", difficulty="easy", split=s) for s in ("main", "held-out")]
    tasks = [(env, index) for env in splits for index in range(env.size)]
    assert len(tasks) == 4 * 3**5
    assert len({building(*task) for task in tasks}) == len(tasks)
    assert len({str(env.task(index)[0]) for env, index in tasks}) == len(tasks)


def test_a_task_does_not_depend_on_the_order_of_asking():
    forward, backward = (environment(SEED, world="traits") for _ in range(2))
    assert [forward.inner.layout(i) for i in range(20)] == [
        backward.inner.layout(i) for i in range(19, -1, -1)
    ][::-1]


@pytest.mark.parametrize(("level", "families", "ways"), [("easy", 4, 3), ("hard", 8, 5)])
def test_one_trait_decides_each_stage_and_the_splits_share_the_rules(level, families, ways):
    main, held_out = (
        rules(environment(SEED, world="traits", difficulty=level, split=split), range(400))
        for split in ("main", "held-out")
    )
    assert main == held_out
    assert len(main) == len({(family, stage) for family, stage, _ in main}) == 3 * families
    assert {len(set.union(*table.values())) for table in main.values()} == {ways}


def test_drift_changes_half_of_the_rules():
    env = environment(SEED, world="traits", difficulty="easy", drift=True, tasks=400)
    before, after = rules(env, range(200)), rules(env, range(200, 400))
    assert before.keys() == after.keys()
    assert Counter(before[at] == after[at] for at in before) == {True: 6, False: 6}


def test_the_first_note_is_right_only_by_chance():
    env = environment(SEED, world="traits")
    (episodes,) = played(model="scripted:expert", world="traits", seeds=[SEED], arms="growing", k=1).values()
    slots = [episode.slot for episode in episodes]
    assert sum(slot.claims for slot in slots) == 3 * 299
    chance = 1 / len(env.actions["Route"])
    assert sum(slot.true_claims for slot in slots) / (3 * 299) == pytest.approx(chance, abs=0.04)


def test_the_reasoner_gains_from_several_true_notes_and_not_from_one(reasoned):
    lift = {arm: success(reasoned, arm) - success(reasoned, "empty") for arm, _ in reasoned}
    assert lift["growing"] >= 25
    assert abs(lift["growing+k=1"]) <= 6
    assert lift["irrelevant"] == 0
    assert lift["corrupt"] < -15


def test_the_follower_gains_nothing_from_the_same_baseline(reasoned):
    streams = played(world="traits", seeds=[SEED], tasks=120)
    assert [e.steps for e in streams["empty", SEED]] == [e.steps for e in reasoned["empty", SEED]]
    assert success(streams, "growing") < success(streams, "empty")


def test_a_deposit_holds_the_traits_and_an_exported_field_helps_in_new_buildings(tmp_path):
    reasoner, first, field = ("run", "--model", "scripted:reasoner"), tmp_path / "a", tmp_path / "f.toml"
    world = ("--world", "traits", "--difficulty", "easy", "--seeds", "1000-1000")
    assert cli(*reasoner, *world, "--tasks", 60, "--arms", "growing", "--out", first).code == 0
    episode = next(e for e in lines(first / "episodes/growing/seed-1000.jsonl") if e["memory_events"])
    family, *traits = building(environment(SEED, world="traits", difficulty="easy"), episode["task"])
    heading = f"[{family}, building {2 * episode['task'] + 1}] Traits: {', '.join(traits)}. Entrance: "
    assert episode["memory_events"][0]["text"].startswith(heading)

    assert cli("export", first, "--out", field).code == 0
    assert cli(*reasoner, "--field", field, "--tasks", 20, "--out", tmp_path / "b").code == 0
    read = lines(tmp_path / "b/episodes/frozen/seed-1000.jsonl")
    assert [e["key"]["building"] for e in read[:2]] == ["building 2", "building 4"]
    assert all(e["success"] for e in read)


def test_the_world_has_its_own_defaults_which_a_user_can_change():
    configs = map(build_config, [{"world": "traits"}, {"world": "traits", "k": 3}, {}])
    assert [(c.k, c.retriever) for c in configs] == [(8, "nearest"), (3, "nearest"), (2, "strict")]
    arms = build_config({"world": "traits", "arms": "growing,axes,controls"}).arms
    assert [arm for arm in arms if "drop" in arm or arm == "curated"] == ["growing+drop=family"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bursts": True}, "No building comes twice"),
        ({"env": "trading"}, "Only delivery has the traits world"),
        ({"arms": "growing,curated"}, "curated needs"),
        ({"arms": "growing+drop=session"}, "Unknown axis 'session'"),
        ({"change_at": 0.3}, "change_at needs --drift"),
    ],
)
def test_what_cannot_work_there_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        build_config({"world": "traits", **settings})
