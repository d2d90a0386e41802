"""Attempts at a slow environment. They run in other processes, and only where their steps aren't cached.

The same actions always give the same results, so arms, controls and replays share each step that is cached.
"""

from collections import OrderedDict
from concurrent.futures import Future
from itertools import count

from fieldlift.envs.simulators.guard import Actions
from fieldlift.envs.simulators.host import Host, Maker, Order, View, Views
from fieldlift.errors import InputError
from fieldlift.records import Observation, Outcome

CACHED_STEPS = 8_192

Place = tuple[int, int, Actions]  # a world, a task, and the actions so far


class Hosts:
    """The processes and the cache that all of a worker's environments share."""

    def __init__(self) -> None:
        self.numbers = count()
        self.solving = False  # Once a solution has been asked for, each step brings the next one with it.
        self.running: dict[Place, Future[Views]] = {}
        self._cache = OrderedDict[Place, View]()
        self._hosts: list[Host] = []

    def least_busy(self, most: int) -> Host:
        if len(self._hosts) < most and all(host.attempts for host in self._hosts):
            self._hosts.append(Host())
        return min(self._hosts, key=lambda host: len(host.attempts))

    def cached(self, place: Place) -> View | None:
        if (view := self._cache.get(place)) is None or (self.solving and not view.solution):
            return None
        self._cache.move_to_end(place)
        return view

    def keep(self, place: Place, view: View) -> None:
        if not self.cached(place):
            self._cache[place] = view
        if len(self._cache) > CACHED_STEPS:
            self._cache.popitem(last=False)

    def close(self) -> None:
        hosts, self._hosts = self._hosts, []
        self._cache.clear()
        self.running.clear()
        for host in hosts:
            host.stop()
        for host in hosts:
            host.join()


class RemoteAttempt:
    """Its methods wait for the simulator, unless a `Simulation` has already fetched what they need."""

    def __init__(self, hosts: Hosts, workers: int, world: int, make: Maker, index: int) -> None:
        self.hosts = hosts
        self.host: Host | None = None
        self.views: Views = {}
        self._workers, self._world, self._make, self._index = workers, world, make, index
        self._number = next(hosts.numbers)
        self._actions: Actions = ()

    def observe(self) -> Observation | None:
        return self._view().observation

    def act(self, action: str | None) -> str:
        self._actions += (action,)
        return self._view().result

    def outcome(self) -> Outcome:
        outcome = self._view().outcome
        assert outcome
        return outcome

    def solution(self) -> str | None:
        self.hosts.solving = True
        while not (solution := self._view().solution):
            del self.views[len(self._actions)]
        return solution[0]

    def close(self) -> None:
        if self.host:
            self.host.attempts.discard(self._number)

    __del__ = close

    def ahead(self, *actions: str | None) -> "Simulation | None":
        """Return the work that it takes to see past these further actions, or None if there is none."""
        place = self._world, self._index, self._actions + actions
        if len(place[2]) in self.views:
            return None
        if view := self.hosts.cached(place):
            self.views[len(place[2])] = view
            return None
        return Simulation(self, place)

    def order(self, actions: Actions) -> Future[Views]:
        self.host = self.host or self.hosts.least_busy(self._workers)
        order = Order(self._number, self._world, self._index, actions, self.hosts.solving)
        return self.host.send(order, self._make)

    def _view(self) -> View:
        if simulation := self.ahead():
            simulation.finish()
        view = self.views[len(self._actions)]
        if view.fault:
            self.close()
            raise view.fault
        return view


class Simulation:
    """A simulator's work for one attempt. Several can be begun before any is finished."""

    def __init__(self, attempt: RemoteAttempt, place: Place) -> None:
        self.opens = attempt.host is None  # It must start the simulator, which is often the slowest part.
        self._begun: Future[Views] | None = None
        self._attempt, self._place = attempt, place

    def begin(self) -> Future[Views]:
        if not self._begun:
            hosts, actions = self._attempt.hosts, self._place[2]
            if view := hosts.cached(self._place):  # Another attempt got there in the meantime.
                self._begun = Future()
                self._begun.set_result({len(actions): view})
            else:
                self._begun = hosts.running.get(self._place) or self._attempt.order(actions)
                hosts.running[self._place] = self._begun
        return self._begun

    def finish(self) -> None:
        hosts, (world, index, actions) = self._attempt.hosts, self._place
        future = self.begin()
        hosts.running.pop(self._place, None)
        for steps, view in future.result().items():
            if (earlier := self._attempt.views.get(steps, view)) != view:
                one, other = ((each.result, each.observation or each.outcome) for each in (earlier, view))
                raise InputError(
                    f"The environment is not deterministic: after {steps} steps of task {index}, the same "
                    f"actions gave {one!r:.300} and then {other!r:.300}. Give its --env to "
                    "`fieldlift check` to find out why."
                )
            self._attempt.views[steps] = view
            hosts.keep((world, index, actions[:steps]), view)
