"""The exported fields that arms start from: which deposits each stream gets, and checks on them."""

from collections.abc import Container, Mapping, Sequence
from functools import partial
from textwrap import shorten

from fieldlift.config.asking import about_environment
from fieldlift.config.config import Config
from fieldlift.errors import InputError, unknown
from fieldlift.field.arms.arm import GIVEN, Arm, StreamId
from fieldlift.field.arms.kinds import PLUGIN
from fieldlift.field.portable import FieldFile
from fieldlift.records import Deposit
from fieldlift.seeding import Draws

Fields = Mapping[str, FieldFile]


def field_name(arm: Arm, fields: Container[str]) -> str | None:
    name: str = arm.parameters.get("from", GIVEN)
    return name if "from" in arm.kind.parameters and name in fields else None


def starting_field(id: StreamId, fields: Fields) -> tuple[Deposit, ...]:
    name = field_name(id.arm, fields)
    deposits = fields[name].for_seed(id.seed).load() if name else []
    parameters = id.arm.parameters
    if "size" in parameters:
        # Each draw has one order, so a smaller subset is contained in a larger one.
        order = Draws(id.seed, "subset", parameters.get("draw", 1)).shuffled(range(len(deposits)))
        deposits = [deposits[place] for place in sorted(order[: parameters["size"]])]
    return tuple(deposits)


def check_fields(config: Config, fields: Fields) -> None:
    if fields:
        about_environment(config, partial(_check_tasks, fields=fields))
    for arm in config.arms:
        _check_arm(arm, config, fields)


def _check_tasks(config: Config, fields: Fields) -> None:
    axes = config.axes()
    for name, file in fields.items():
        for field in file.fields:
            for number, note in enumerate(field.deposits, 1):
                if note.key.keys() != axes.keys():
                    raise InputError(
                        f"{_describe(name)}, seed {field.seed}, deposit {number}: its key has the axes "
                        f"{', '.join(note.key)}, and {config.env} has {', '.join(axes)}. It could never be "
                        "retrieved."
                    )
        for seed in config.seeds if file.origin.env == config.env else ():
            _check_unseen(name, file.for_seed(seed).seen, config, seed)


def _check_unseen(name: str, seen: Sequence[str], config: Config, seed: int) -> None:
    def overlaps(split: str) -> bool:
        return any(map(config.model_copy(update={"split": split}).environment(seed).overlaps_with, seen))

    if not overlaps(config.split):
        return
    other = "held-out" if config.split == "main" else "main"
    advice = config.profile.unseen_tasks
    if not advice:
        seen_both = overlaps(other)
        advice = (
            "It has seen the other split too: use an earlier field." if seen_both else f"Use --split {other}."
        )
    names = ", ".join(shorten(each, 50, placeholder=" ...") for each in seen)  # A name may list every task.
    raise InputError(
        f"{_describe(name)} was written on tasks ({names}) that overlap those of seed {seed}, "
        f"so it would give their answers away. {advice}"
    )


def _check_arm(arm: Arm, config: Config, fields: Fields) -> None:
    name = field_name(arm, fields)
    if name is None:
        if fields and "from" in arm.parameters:
            raise unknown("field", arm.parameters["from"], fields)
        # Without a field, a plug-in's size is its class's, or has been refused.
        for_a_field = {"from", "learn"} if arm.kind is PLUGIN else {"from", "size", "learn"}
        if arm.kind.needs_field or arm.parameters.keys() & for_a_field:
            raise InputError(
                f"The arm {arm} needs a field to start from. Give `fieldlift run` one with --field."
            )
        return
    smallest = min(len(fields[name].for_seed(seed).deposits) for seed in config.seeds)
    largest = max(len(starting_field(StreamId(arm, seed), fields)) for seed in config.seeds)
    if (budget := config.budget_of(arm)) and largest > budget:
        raise InputError(
            f"The arm {arm} would start with {largest} deposits, over its budget. Add +size={budget}."
        )
    if arm.parameters.get("size", 0) > smallest:
        raise InputError(f"The arm {arm} asks for more deposits than the {smallest} in the smallest field.")


def field_warnings(config: Config, fields: Fields) -> list[str]:
    if not fields:
        return []
    profile = config.profile
    axes = config.axes() if profile.fixed_axes else {}
    warnings = []
    here = {"env": config.env, "simulator_version": profile.version, **config.world_settings()}
    for name, file in fields.items():
        there = file.origin.model_dump() | file.origin.settings
        used = {seed: file.for_seed(seed) for seed in config.seeds}
        differences = [
            f"{k} is {there.get(k)} there and {v} here" for k, v in here.items() if there.get(k) != v
        ]
        differences += [
            f"seed {seed} has world {config.world_of(seed)} and reads a field from world {field.world_seed}"
            for seed, field in used.items()
            if field.world_seed != config.world_of(seed) and not profile.dated
        ]
        if name == GIVEN:
            warnings += [f"Of the field's origin: {caveat}" for caveat in file.origin.caveats]
        if differences:
            warnings.append(f"{_describe(name)} is from another world: {'; '.join(differences)}.")
        warnings += [
            f"{_describe(name)} was written by {file.origin.arm or 'another arm'}, and {arm} may find "
            "nothing of its own in it."
            for arm in config.arms
            if field_name(arm, fields) == name and _from_another_method(arm, file)
        ]
        if edited := sorted({field.seed for field in used.values() if field.sha256 != field.digest()}):
            warnings.append(
                f"{_describe(name)} was edited after its export, on seed {', '.join(map(str, edited))}."
            )
        pairs = {pair for field in used.values() for note in field.deposits for pair in note.key.items()}
        if unreachable := sorted(
            f"{axis} {value!r}" for axis, value in pairs if value not in (axes.get(axis) or [value])
        ):
            warnings.append(
                f"{_describe(name)} has deposits whose keys equal no task's here: {', '.join(unreachable)}."
            )
    return warnings


def _from_another_method(arm: Arm, file: FieldFile) -> bool:
    return arm.kind.method and arm.kind_name != file.origin.arm.partition("+")[0]


def _describe(name: str) -> str:
    return "The field" if name == GIVEN else f"The field {name}"
