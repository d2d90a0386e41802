"""Replay a stream one task and one prompt at a time.

This deliberately repeats the loop in runner/stream.py, so that a fault in that loop can't hide itself.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import partial
from itertools import takewhile

from fieldlift.envs.simulators.managed import simulated_ahead
from fieldlift.field.store import Field, adding
from fieldlift.parity.compare import Comparer, Diverged, expect
from fieldlift.parity.direction import BiasCounter, Scored
from fieldlift.parity.verdict import StreamCheck
from fieldlift.records import WORKED, Call, Episode, Experience, Observation, Request, Step, TaskCalls
from fieldlift.runner.context import StreamContext
from fieldlift.runner.episode import episode_of
from fieldlift.runner.rebuild import NotRebuilt
from fieldlift.runner.slot import Slot


class Replay:
    """Plays one stream from the start. It checks each recorded answer, and then continues from it."""

    def __init__(self, context: StreamContext, seed: int, comparer: Comparer) -> None:
        self._context, self._seed, self._comparer = context, seed, comparer
        self._env, self._memory = context.env, context.memory
        self._field, self._recorded_field = (Field(map(adding, context.start)) for _ in range(2))
        self._bias = BiasCounter()

    def run(
        self,
        episodes: Sequence[Episode],
        calls: Iterator[TaskCalls],
        opening: int,
        sampled: Collection[int],
    ) -> Iterator[int]:
        """Stop at the first difference. As progress, yield each task that is scored, or all if none is."""
        check = self._comparer.check
        for place, episode in enumerate(simulated_ahead(self._env, episodes)):
            scoring = place < opening or place in sampled
            try:
                # Every answer is in the log, so the task never waits and one step finishes it.
                with suppress(StopIteration):
                    self._task(episode, next(calls, TaskCalls(episode.task, ())), scoring).send(None)
                    raise Diverged("what the memory awaited", "field.write", "something else")
            except Diverged as diverged:
                check.failures.append(diverged.difference.model_copy(update={"task": episode.task}))
                return
            except NotRebuilt as error:
                difference = Diverged("the donor's memory", "as it was logged", str(error)).difference
                check.failures.append(difference.model_copy(update={"task": episode.task}))
                return
            check.tasks_replayed += 1
            check.tasks_checked += place < opening
            check.tasks_scored += scoring
            if scoring or not (opening or sampled):
                yield episode.task

    async def _task(self, recorded: Episode, logged: TaskCalls, scoring: bool) -> None:
        calls, decisions = list[Call](), list[tuple[int, Scored]]()
        unused = list(logged.calls)

        async def ask(request: Request, flaw: Callable[[Call], str] | None = None) -> Call:
            if not unused:
                raise Diverged("the call", "none in calls/", request.prompt.user, request.step)
            # A library's threads may make their calls in any order.
            movable = takewhile(lambda call: call.role == "writer", unused)
            calls.append(next((call for call in movable if call.seed == request.seed), unused[0]))
            unused.remove(calls[-1])
            if scored := self._comparer.compare(request, calls[-1], scoring):
                decisions.append((request.step, scored))
            expect(
                "what was wrong with the reply", calls[-1].flaw, flaw(calls[-1]) if flaw else "", request.step
            )
            return calls[-1]

        task = self._env.task_at(recorded.task)
        expect("the task", (recorded.task_id, recorded.key), (task.id, task.key))
        slot = Slot(self._context, task, await self._memory.recall(task, ask), ask)
        if slot.working_memory is None:
            expect("the deposits retrieved", list(recorded.retrieved), list(slot.first.ids))

        attempt = self._env.start(task.index)
        seen, steps = list[Observation](), list[Step]()
        while observation := attempt.observe():
            number, action = len(steps), await slot.decide(attempt, observation, seen, steps)
            seen.append(observation)
            steps.append(Step(observation.stage, action, attempt.act(action)))
            expect("the step", next(iter(recorded.steps[number:]), "none"), steps[-1], number)

        outcome = attempt.outcome()
        experience = slot.experience(seen, steps, outcome)
        events = list(slot.events)
        for known in self._context.release_feedback(experience):
            for event in await self._memory.settle(known, ask):
                self._memory.apply(event)
                events.append(event)
        for event in events:
            self._field.apply(event)
        for event in recorded.memory_events:
            self._recorded_field.apply(event)

        expect("the count of calls", len(logged.calls), len(calls))
        rebuilt = episode_of(self._context, slot, experience, outcome, tuple(events), calls)
        for field in fields(Episode):
            expect(f"the episode's {field.name}", getattr(recorded, field.name), getattr(rebuilt, field.name))
        expect("the slot's notes", list(logged.notes), list(slot.first.lines))
        for number, decision in decisions:
            self._bias.add(decision, partial(self._works, experience, number))

    def _works(self, played: Experience, number: int, action: str) -> bool:
        """Whether an action would have worked at a step. If the truth is unknown, a new attempt tries it."""
        index, seen = played.task.index, played.observations[number]
        if truth := self._env.truth(index):
            return truth[seen.stage] == action
        if action not in seen.actions:  # It reads from the memory.
            return False
        if self._env.offered_actions_work:
            return True
        attempt = self._env.start(index)
        for step in played.steps[:number]:
            attempt.observe()
            attempt.act(step.action)
        attempt.observe()
        return attempt.act(action) == WORKED

    def result(self) -> StreamCheck:
        check = self._comparer.check
        check.bias = self._bias.result(check.tasks_scored)
        check.field_sha256, check.reference_field_sha256 = self._recorded_field.digest(), self._field.digest()
        for difference in (*check.failures, *check.near_ties):
            difference.seed = self._seed
        return check
