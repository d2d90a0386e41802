import pytest

from fieldlift.config.loading import STUDIES, build_config
from fieldlift.config.study import is_study, read_study
from fieldlift.errors import InputError
from tests.helpers import cli

GRID = """
seeds = 2
tasks = 30
[grid]
model = ["scripted:follower", "scripted:blind"]
env = ["delivery", "trading"]
"""


@pytest.fixture
def cells(tmp_path):
    def read(text, **given):
        (tmp_path / "study.toml").write_text(text)
        return read_study(str(tmp_path / "study.toml"), given).cells

    return read


def test_each_cell_has_the_config_of_that_run_alone(cells):
    pairs = [(f"scripted:{model}", env) for model in ("follower", "blind") for env in ("delivery", "trading")]
    assert [cell.settings for cell in cells(GRID)] == [{"model": m, "env": e} for m, e in pairs]
    assert [cell.config for cell in cells(GRID)] == [
        build_config({"seeds": 2, "tasks": 30, "model": m, "env": e}) for m, e in pairs
    ]


def test_entries_set_and_skip_cells_and_a_later_entry_wins(cells):
    entries = """
    [[cells]]
    where = { env = "delivery" }
    difficulty = "easy"
    tasks = 40
    [[cells]]
    where = { env = ["delivery", "trading"], model = "scripted:blind" }
    tasks = 50
    [[cells]]
    where = { env = "trading", model = "scripted:follower" }
    skip = true
    """
    configs = [cell.config for cell in cells(GRID + entries)]
    found = [(config.env, vars(config).get("difficulty"), config.tasks) for config in configs]
    assert found == [("delivery", "easy", 40), ("delivery", "easy", 50), ("trading", None, 50)]
    found = [(cell.config.model, cell.config.tasks) for cell in cells(GRID + entries, tasks=7, env="trading")]
    assert found == [("scripted:blind", 7)]


def test_a_name_survives_a_larger_grid_and_another_spelling(cells):
    larger = """
    seeds = 5
    [Grid]
    ENV = ["twc", "Trading ", "delivery"]
    model = ["scripted:blind", "scripted:follower"]
    """
    names = [cell.name for cell in cells(GRID)]
    assert len(set(names)) == 4
    assert set(names) < {cell.name for cell in cells(larger)}


def test_values_that_look_alike_get_their_own_folders_inside_the_study(cells):
    names = [cell.name for cell in cells('[grid]\nmodel = ["a/m", "b/m", "a/M", "..", "模型", "-x"]')]
    assert len({name.lower() for name in names}) == 6
    assert all(name[0].isalnum() and "/" not in name for name in names)


BENCHMARKS = """
tasks = 30
[grid]
model = ["scripted:follower", "scripted:blind"]
[benchmarks.Easy]
difficulty = "easy"
tasks = 40
[benchmarks.Book]
env = "trading"
arms = "empty,recent"
"""


def test_each_benchmark_has_its_own_settings_and_env_chooses_among_them(cells):
    easy, book, other = cells(
        BENCHMARKS + '[[cells]]\nwhere = { benchmark = "Book", model = "scripted:blind" }\nskip = true'
    )
    assert other.settings == {"model": "scripted:blind", "benchmark": "Easy"}
    assert easy.config == build_config({"model": "scripted:follower", "difficulty": "easy", "tasks": 40})
    own = {"env": "trading", "arms": "empty,recent", "tasks": 30}
    assert book.config == build_config({"model": "scripted:follower", **own})
    assert [cell.settings["benchmark"] for cell in cells(BENCHMARKS, env="Trading")] == ["Book", "Book"]
    with pytest.raises(InputError, match="Choose from: delivery, trading"):
        cells(BENCHMARKS, env="twc")


def test_a_flag_may_replace_the_arms_that_the_file_labels(cells):
    labelled = BENCHMARKS + '[report]\nlabels = { recent = "Recent" }'
    assert len(cells(labelled, arms="empty,growing")) == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seeds = 2", r"has no \[grid\]"),
        ("[grid]", "at least one list"),
        ('[[benchmarks]]\nname = "a"', "single brackets"),
        ('[benchmarks]\nenv = "qa"', "single brackets"),
        ("[benchmarks.v1.1]\ntasks = 3", "has a dot in quotes"),
        ("[benchmarks.a]\ntrust_remote_code = true", "may not set"),
        ("[benchmarks.a]\n[benchmarks.b]", "are the same run"),
        ('[grid]\nbenchmark = ["a"]', "a table of its own"),
        (BENCHMARKS + 'model = "a"', "sets model both"),
        (BENCHMARKS + '[[cells]]\nwhere = { benchmark = "Bok" }', "Unknown benchmark"),
        (BENCHMARKS + '[report]\nbaseline = "ace"', "Unknown baseline"),
        (BENCHMARKS + '[report]\nlabel = { recent = "a" }', "Did you mean 'labels'"),
        (BENCHMARKS + '[report.labels]\nplugin.mine = "Ours"', "has a dot in quotes"),
        (BENCHMARKS + '[report.prices]\n"scripted:blind" = 2', "A price is two numbers"),
        ('[grid]\nmodels = ["a"]', "Did you mean 'model'"),
        ('[grid]\nenv = "delivery"', "must be a list"),
        ('[grid]\nenv = ["delivery", "Delivery"]', "has delivery twice"),
        ("[grid]\nseeds = [1, 2, 3]", "move seeds above"),
        ('[grid]\narms = ["growing", "recent"]', "List the arms above"),
        ("[grid]\ntrust-remote-code = [true]", "may not set trust_remote_code"),
        (f"[grid]\nk = {list(range(1, 41))}\ntasks = {list(range(1, 41))}", "has 1,600 cells"),
        ('env = "twc"' + GRID, "sets env both"),
        ('difficulty = "easy"' + GRID, r"env trading: difficulty is not a setting.*\[\[cells\]\]"),
        (GRID + "[cells]\ntasks = 3", "double brackets"),
        (GRID + "[[cells]]\ntasks = 3", "must choose its cells"),
        (GRID + "[[cells]]\nwhere = { k = 3 }", r"k, which is not in \[grid\]"),
        (GRID + '[[cells]]\nwhere = { env = "tradin" }', "Did you mean 'trading'"),
        (GRID + '[[cells]]\nwhere = { env = "trading" }\nskip = "false"', "true or false"),
        (GRID + '[[cells]]\nwhere = { env = "trading" }\nmodel = "a"', "sets model both"),
        (GRID + '[[cells]]\nwhere = { env = "trading" }\ntrust_remote_code = true', "may not set"),
        (GRID + '[[cells]]\nwhere = { env = ["trading", "delivery"] }\nskip = true', "skips every cell"),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(cells, text, cause):
    with pytest.raises(InputError, match=cause):
        cells(text)


def test_the_built_in_studies_are_valid():
    assert {name: len(read_study(name, {}).cells) for name in STUDIES} == {"cpu": 4, "gpu": 8}
    assert [is_study(name) for name in ("cpu", "gpu", "demo", "missing.toml")] == [True, True, False, False]


def test_run_sends_a_study_to_the_study_command(tmp_path):
    (path := tmp_path / "study.toml").write_text(GRID)
    assert is_study(str(path))
    for source in (path, "cpu"):
        result = cli("run", source)
        assert result.code == 2
        assert f"fieldlift study {source} --out runs/" in result.err
