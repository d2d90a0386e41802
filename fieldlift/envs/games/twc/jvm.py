"""One Java process runs every game of this Python process, and ends when this process does."""

import json
from collections import defaultdict
from fractions import Fraction
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from fieldlift.envs.games.game import State
from fieldlift.errors import FieldliftError, InputError, missing_extra

# A game is tiny. With its defaults, Java lets garbage fill up to a quarter of the machine's memory.
JAVA_OPTIONS = ["-XX:+UseSerialGC", "-Xms32m", "-Xmn16m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
TOO_FEW_OBJECTS = "Could not add"


class Shape(NamedTuple):
    rooms: int
    objects: int
    doors: bool

    @property
    def parameters(self) -> str:
        return (
            f"numLocations={self.rooms},numItemsToPutAway={self.objects},includeDoors={int(self.doors)},"
            "limitInventorySize=0"
        )


class NoSuchGame(Exception):
    """The fold has too few objects that belong in the rooms which this number draws."""


class Simulator:
    """One game at a time. The package's public class would start a Java process for each."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._unplayed: tuple[int, str, State] | None = None  # its game, until the first command
        self._java = _call(_interface_class())
        if problem := _call(self._java.load, "twc", shape.parameters):
            raise FieldliftError(f"TextWorldExpress refused {shape.parameters}: {problem}")

    @staticmethod
    def borrow(shape: Shape) -> "Simulator":
        """Reuse an idle simulator, since a new one reads the package's list of objects again."""
        return _idle[shape].pop() if _idle[shape] else Simulator(shape)

    def give_back(self) -> None:
        _idle[self._shape].append(self)

    def reset(self, number: int, fold: str) -> State:
        """A game is made once to read its key, and is often played next. It need not be made again."""
        if self._unplayed is None or self._unplayed[:2] != (number, fold):
            self._unplayed = None  # The old game is gone even if the new one can't be made.
            first = self._state(_call(self._java.generateNewGameJSON, number, fold, False))
            self._unplayed = number, fold, first
        return self._unplayed[2]

    def step(self, command: str) -> State:
        self._unplayed = None
        return self._state(_call(self._java.stepJSON, command))

    @cached_property
    def goal(self) -> str:
        """Every game has the same goal, which can be read once one has been made."""
        return str(_call(self._java.getTaskDescription))

    def _state(self, reply: str) -> State:
        data = json.loads(reply)
        # An object earns one point in the hand, and two in its place.
        score = Fraction(round(data["scoreRaw"]), 2 * self._shape.objects)
        actions = tuple(dict.fromkeys(data["validActions"]))
        return State(data["observation"].strip(), actions, data["tasksuccess"], score)


_idle: defaultdict[Shape, list[Simulator]] = defaultdict(list)


@cache
def usual_places() -> dict[str, list[str]]:
    """Return where each object belongs. Only `scripted:expert` may know this."""
    folds = json.loads((_jar().parent / "twc_objects.folds.json").read_bytes())
    return {entry["name"]: entry["locations"] for fold in folds.values() for entry in fold.values()}


def _jar() -> Path:
    try:
        from textworld_express.constants import JAR_PATH
    except ImportError as error:
        raise missing_extra("--env twc", "twc") from error
    return Path(JAR_PATH)


@cache
def _interface_class() -> Any:
    jar = _jar()
    from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway

    try:
        # Java exits when its standard input closes, which happens even if this process is killed. It has its
        # own process group so that Ctrl-C reaches only us, and a token so that no other user can call it.
        port, token, process = launch_gateway(
            classpath=str(jar),
            cwd=jar.parent,
            javaopts=JAVA_OPTIONS,
            die_on_exit=True,
            create_new_process_group=True,
            enable_auth=True,
            return_proc=True,
        )
    except (OSError, ValueError) as error:  # It is missing, or it ended without giving its port.
        raise InputError(
            "--env twc needs Java 8 or later, which did not start. Install it (on Debian or Ubuntu: apt "
            "install default-jre-headless), and put `java` on the PATH or set JAVA_HOME to its folder."
        ) from error
    # Simulators are reused, so Python need not tell Java when it drops one.
    parameters = GatewayParameters(port=port, auth_token=token, enable_memory_management=False)
    gateway = JavaGateway(gateway_parameters=parameters, java_process=process)
    return gateway.jvm.textworldexpress.runtime.PythonInterface


def _call(method: Any, *arguments: Any) -> Any:
    from py4j.protocol import Py4JError

    try:
        return method(*arguments)
    except Py4JError as error:
        if TOO_FEW_OBJECTS in str(error):
            raise NoSuchGame from None
        raise FieldliftError(
            f"The Java process of TextWorldExpress failed: {error!s:.300}\nRun the same command to resume."
        ) from error
