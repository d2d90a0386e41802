"""Parse an arm's name, which is also its folder's name: KIND[+PARAMETER=VALUE...][@SOURCE]."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from fieldlift import plugins
from fieldlift.errors import InputError, unknown
from fieldlift.field.arms.kind import Kind
from fieldlift.field.arms.kinds import ALL_CONTROLS, FOR_LEARNING, KINDS, PLUGIN, STARTING
from fieldlift.field.arms.parameters import CHOICES, PARAMETERS, effect_of, parse_plugin_value
from fieldlift.field.arms.secrets import split_secrets

USUAL_SOURCE = "growing"
GIVEN = "given"  # the name of the field that is loaded with --field
CURATED = "curated"  # the prefix of the names of fields that are made from the world's true rules
# This marks a plug-in's parameter that has a name of ours, with a value that only its class can mean.
OWN = "own:"
GROUPS = {  # groups.py has their members
    "controls": "Every control that suits growing. For another memory, write controls@ARM.",
    "axes": "Variants of growing that each ignore one feature of the task.",
    "leaderboard": "Eight memories, each with a neutral and a misleading control.",
    "condensers": "reasoning-bank and gated, learning from their own attempts and from those of empty.",
    "drift": "Memories to compare when the rules change, as they do with --drift.",
    "contexts": "Ways to fit a long past into a bounded context.",
    "budgets": "Four rules for what to save, at four sizes of memory. It needs --bursts.",
}


class Arm(str):
    """A parsed arm. It is also a string, its canonical name, so an arm can't run twice under two names."""

    kind_name: str
    parameters: Mapping[str, Any]
    source: "Arm | None"  # the arm that a control is matched to
    shown_as: str = ""  # what the user has asked a report to call it

    def __new__(cls, kind_name: str, parameters: Mapping[str, Any], source: "Arm | None" = None) -> Self:
        ordered = {key: parameters[key] for key in [*PARAMETERS, *sorted(parameters)] if key in parameters}
        settings = "".join(f"+{name.removeprefix(OWN)}={_shown(value)}" for name, value in ordered.items())
        suffix = f"@{source}" if source not in (None, USUAL_SOURCE) else ""
        arm = super().__new__(cls, kind_name + settings + suffix)
        arm.kind_name, arm.parameters, arm.source = kind_name, parameters, source
        return arm

    def __reduce__(self) -> tuple[Any, ...]:
        return Arm, (self.kind_name, self.parameters, self.source)

    def called(self, name: str) -> "Arm":
        """Return an equal arm with another label."""
        arm = Arm(self.kind_name, self.parameters, self.source)
        arm.shown_as = name
        return arm

    def with_parameters(self, parameters: Mapping[str, Any]) -> "Arm":
        return Arm(self.kind_name, parameters, self.source)

    @property
    def has_field(self) -> bool:
        """Whether it keeps deposits of its own. The baseline and the controls do not."""
        return self.kind.has_field

    @property
    def learns(self) -> bool:
        return self.has_field and not self.kind.read_only and "learn" not in self.parameters

    @property
    def is_oracle(self) -> bool:
        """Whether it is told something that no real memory could know."""
        is_curated: bool = self.parameters.get("from", "").startswith(CURATED)
        return is_curated or self.kind.oracle or "oracle" in (self.kind.group, self.parameters.get("store"))

    @property
    def label(self) -> str:
        """The name as it appears in reports."""
        name = self.shown_as or self
        return f"{name} (oracle)" if self.is_oracle else name

    @property
    def meaning(self) -> str:
        """What it shows the agent, in plain words. No code of a plug-in is needed."""
        meaning = self.kind.meaning.format(source=self.source and (self.source.shown_as or self.source))
        if not self.parameters:
            return meaning
        settings = self.split("+")[1:]
        if self.kind is PLUGIN:  # Its class may give any parameter a meaning of its own.
            return f"{meaning} This variant has {', '.join(settings)}."
        return f"{meaning} This variant {'; '.join(map(effect_of, settings))}."

    @property
    def kind(self) -> Kind:
        return KINDS.get(self.kind_name, PLUGIN)

    @property
    def memory_arm(self) -> "Arm":
        """The arm whose code and settings fill this arm's slot. Some controls run their source's."""
        return self.source if self.source and self.kind.runs_source else self

    @property
    def own_state(self) -> bool:
        """Whether its memory may keep state outside a field, so that resuming must replay it."""
        return self.memory_arm.kind.own_state

    @property
    def writes(self) -> bool:
        """Whether it may call the writing model."""
        arm = self.memory_arm
        return arm.kind.writes or any(arm.parameters.get(name) == "model" for name in CHOICES)

    @property
    def teacher(self) -> "Arm | None":
        """The arm named by `on`. This arm learns from that arm's episodes instead of its own."""
        return Arm(self.parameters["on"], {}) if "on" in self.parameters else None

    @property
    def leader(self) -> "Arm | None":
        """The arm whose episodes this arm reads. A task waits until the leader has finished that task."""
        return self.source or self.teacher

    @property
    def unused(self) -> list[str]:
        """The parameters that would make no difference to a built-in arm. A plug-in's depend on its code."""
        if self.kind is PLUGIN:
            return []
        ignored = [*self.kind.ignores(self.parameters), *(() if self.learns else FOR_LEARNING)]
        return [name for name in self.parameters if name in ignored]

    @property
    def is_published_search(self) -> bool:
        """Whether it is a published method that looks for similar tasks."""
        return self.kind.published is not None and "retriever" not in self.kind.ignores(self.parameters)

    @property
    def arguments(self) -> dict[str, Any]:
        """The parameters that are specific to this kind of arm. A method's class receives them."""
        specific = (name for name in self.parameters if name not in PLUGIN.parameters)
        return {name.removeprefix(OWN): self.parameters[name] for name in specific}


def _shown(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass(frozen=True)
class StreamId:
    """A stream is one arm on one seed."""

    arm: Arm
    seed: int

    @property
    def source(self) -> "StreamId | None":
        return StreamId(self.arm.source, self.seed) if self.arm.source else None

    @property
    def leader(self) -> "StreamId | None":
        return StreamId(self.arm.leader, self.seed) if self.arm.leader else None


def parse_arm(text: str) -> Arm:
    head, at, source_name = text.lower().partition("@")
    name, *settings = (part.strip() for part in re.split(r"[+:]", head))
    name = _kind_name(name)
    parameters = _parse_parameters(text, name, settings)
    is_control = name in ALL_CONTROLS
    if at and not is_control:
        raise InputError(
            f"Arm {text!r}: only a control has a source. The controls are {', '.join(ALL_CONTROLS)}."
        )
    if not is_control:
        return Arm(name, parameters)
    source = parse_arm(source_name if at else USUAL_SOURCE)
    if not source.has_field:
        raise InputError(f"Arm {text!r}: a control's source must have a field of its own, as growing does.")
    if reason := source.kind.lacks.get(name):
        raise InputError(f"Arm {text!r}: {name} can't be matched to {source}, since {reason}.")
    return Arm(name, parameters, source)


def _kind_name(name: str) -> str:
    """Return the canonical name of a built-in kind or a plug-in, or raise InputError."""
    if name not in KINDS and name in plugins.installed("methods"):
        name = plugins.PREFIX + name
    if name in KINDS or plugins.NAME.fullmatch(name):
        return name
    if "=" in name:
        raise InputError(
            f"{name!r} is not an arm. Join an arm's parameters with +, as in growing+k=4+gate=off."
        )
    raise unknown("arm", name, [*KINDS, *GROUPS, *plugins.installed("methods")])


def _parse_parameters(text: str, name: str, settings: Iterable[str]) -> dict[str, Any]:
    """Parse each KEY=VALUE, and omit any choice that is the default. `text` is quoted in errors."""
    kind, parameters = KINDS.get(name, PLUGIN), dict[str, Any]()
    for setting in settings:
        key, _, value = setting.partition("=")
        is_custom = kind is PLUGIN and key not in kind.parameters and re.fullmatch(r"[a-z][a-z0-9_]*", key)
        if not (key in kind.parameters or is_custom) or parameters.keys() & {key, OWN + key}:
            accepted = f"{', '.join(kind.parameters)}, each once" if kind.parameters else "no parameters"
            hint = f" To match it to another arm, write {name}@ARM." if kind.group else ""
            raise InputError(f"Arm {text!r}: {name} takes {accepted}.{hint}")
        try:
            parameters |= {key: parse_plugin_value(value)} if is_custom else _parse_usual(key, value, kind)
        except ValueError as error:
            raise InputError(f"Arm {text!r}: {key} must be {error}.") from error
    if "draw" in parameters and "size" not in parameters and kind is not PLUGIN:
        raise InputError(f"Arm {text!r}: draw picks a random subset, so it needs a size.")
    defaults = {(key, choices[0]) for key, choices in CHOICES.items() if key in kind.parameters}
    return {key: value for key, value in parameters.items() if (key, value) not in defaults}


def _parse_usual(key: str, value: str, kind: Kind) -> dict[str, Any]:
    try:
        return {key: PARAMETERS[key](value)}
    except ValueError:
        if kind is not PLUGIN:
            raise
    return {OWN + key: parse_plugin_value(value)}


def parse_typed_arm(text: str) -> Arm:
    """Parse an arm as a user types it, which may include a plug-in's file and secrets."""
    named, _ = plugins.named(text)
    return parse_arm(split_secrets(named)[0])


def with_leaders(arms: Iterable[Arm]) -> list[Arm]:
    """Return the arms and their leaders, with each arm after any arm whose episodes it reads."""
    chains = ([*with_leaders(filter(None, [arm.leader])), arm] for arm in arms)
    return list(dict.fromkeys(arm for chain in chains for arm in chain))


def readers_of(writer: str) -> tuple[Arm, Arm]:
    """Return two arms for this arm's exported field: one only reads it, and one continues to grow it."""
    arm = parse_arm(writer)
    if "learn" not in arm.kind.parameters:
        return parse_arm("frozen"), parse_arm(USUAL_SOURCE)
    kept = {name: value for name, value in arm.parameters.items() if name not in (*STARTING, "on", "learn")}
    return _without_unused(Arm(arm.kind_name, kept | {"learn": "off"})), _without_unused(
        Arm(arm.kind_name, kept)
    )


def _without_unused(arm: Arm) -> Arm:
    return arm.with_parameters(
        {name: value for name, value in arm.parameters.items() if name not in arm.unused}
    )
