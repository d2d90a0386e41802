"""Whether each memory helped, by how much and why, with what to do next."""

from dataclasses import dataclass, replace
from typing import Self

from fieldlift.analysis.ablation import Ablation
from fieldlift.analysis.document import Answer, Block, Verbatim
from fieldlift.analysis.meanings import ANSWERS, NOT_TESTED, answer_of, meaning_of
from fieldlift.analysis.next_command import ablate_in_the_folder, flags_to_add_to
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.sections.ablations import Ablations
from fieldlift.analysis.sections.base import Section
from fieldlift.analysis.stats.contrast import Finding, contrasts
from fieldlift.analysis.stats.verdict import Code
from fieldlift.analysis.wording import change_of, joined, listed, lost_to_correction, unverified_prefix
from fieldlift.errors import suggested
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import USUAL_SOURCE, Arm
from fieldlift.runs.given_again import Given

MAX_IN_FULL = 2  # with more verdicts, the summary groups the arms that have the same one
ORACLE = "It is an oracle: it is told something that no real memory could know."
UNFINISHED = "The run is unfinished; give its command again to resume it."


@dataclass(frozen=True, kw_only=True)
class MemoryVerdict:
    """The verdict on one memory, against no memory. Any text that has a default may be empty."""

    arm: Arm
    answer: str  # a few words that follow the arm's name, such as "helped"
    finding: Finding | None = None  # the answer's code; None if the memory was not tested
    lift_pp: float | None = None  # over no memory
    p: float | None = None  # of that lift, before any correction
    code: Code | None = None  # the cause's code; None if the memory has no controls
    size: str = ""  # a sentence with both rates, the lift and its interval
    doubt: str = ""  # a sentence that says which correction removes the lift's significance
    cause: str  # why it helped or hurt, or why the run can't say
    qualifications: str = ""
    advice: str = ""
    can_settle: bool = False  # whether controls that the run lacks would settle the cause
    not_run: tuple[Arm, ...] = ()  # all of its controls that the run lacks

    @property
    def sentence(self) -> str:
        return joined(self.size, self.doubt, self.cause)

    @property
    def firm_finding(self) -> Finding | None:
        return "open" if self.doubt else self.finding

    def lost_among(self, family: str) -> Self:
        """Return the verdict for a lift that is not significant after correcting for a family of tests."""
        if self.finding not in ("ahead", "behind"):
            return self
        doubt = (
            f"The change is significant alone, but not after Holm's correction for {family}, so it could be "
            "chance."
        )
        return replace(self, answer=f"may have {ANSWERS[self.finding]}", doubt=doubt)


class Verdicts(Section[list[MemoryVerdict]]):
    name, tables, place, in_json = "verdicts", (), "verdict", False

    def compute(self) -> list[MemoryVerdict]:
        memories = self.results.main_arms
        if BASELINE not in self.results.arms:
            cause = f"The run has no arm without memory ({BASELINE}) to compare it with."
            answer = f"{NOT_TESTED} against no memory"
            return [MemoryVerdict(arm=arm, answer=answer, cause=cause) for arm in memories]
        ablations = Ablations.of(self.run)
        known = {ablation.source: ablation for ablation in ablations.data}
        verdicts = [self._verdict(known.get(arm) or ablations.ablation_of(arm)) for arm in memories]
        corrected = contrasts(self.results, BASELINE, memories)
        family = f"the run's {len(memories)} memories"
        return [
            verdict.lost_among(family) if lost_to_correction(contrast) else verdict
            for verdict, contrast in zip(verdicts, corrected, strict=True)
        ]

    def _verdict(self, ablation: Ablation) -> MemoryVerdict:
        arm = ablation.source
        verdict = ablation.verdict
        lift = ablation.utility
        answer = answer_of(verdict, lift)
        finished = self.results.stopped if self.results.looks else self.results.tasks == self.config.tasks
        # A control that ran but had nothing to show is covered by a warning, and rerunning would not help.
        can_settle = any(control.kind_name in verdict.needs for control in ablation.not_run)
        return MemoryVerdict(
            arm=arm,
            answer=answer,
            finding=None if answer == NOT_TESTED else lift.finding,
            lift_pp=lift.mean_pp,
            p=lift.p,
            code=verdict.code if ablation.controls else None,
            size=f"{self._rates(arm)}, a change of {change_of(lift)}.",
            cause=meaning_of(verdict, lift),
            qualifications=joined(verdict.qualifications, ORACLE if arm.is_oracle else ""),
            advice=verdict.advice if finished else UNFINISHED,
            can_settle=can_settle,
            not_run=tuple(ablation.not_run),
        )

    def _rates(self, arm: Arm) -> str:
        both = self.results.played(arm, BASELINE)
        without = success_rate(self.results[BASELINE].success, both)
        with_it = success_rate(self.results[arm].success, both)
        return self.worded(f"Success was {with_it:.1%} with it and {without:.1%} with no memory")

    def blocks(self) -> list[Block]:
        return list(map(self._answer, self.data))

    def _answer(self, verdict: MemoryVerdict) -> Answer:
        heading = f"{unverified_prefix(self.run.status.unmet)}{subject_of(verdict.arm)} {verdict.answer}"
        size = joined(verdict.size, verdict.doubt)
        said = [size, verdict.cause, joined(verdict.qualifications, verdict.advice)]
        answer = Answer(heading, verdict.firm_finding, verdict.arm.meaning, list(filter(None, said)))
        if not verdict.not_run:
            return answer
        flags, lacking = self._flags_for_controls([verdict.arm])
        missing = (
            f"Controls not yet run: {', '.join(verdict.not_run)}. To add them, give the command below in the "
            "run's folder."
        )
        command = ablate_in_the_folder(flags)
        return answer._replace(details=[joined(missing, lacking)], command=command)

    def _flags_for_controls(self, sources: list[Arm], given: Given | None = None) -> tuple[list[str], str]:
        """Return the flags of `ablate` that add these arms' controls, and a sentence on what they lack."""
        controls = ",".join(f"controls@{source}" for source in sources)
        arms = [] if sources == [USUAL_SOURCE] else ["--arms", controls]
        flags, lacking = flags_to_add_to(self.run, sources, given)
        return [*arms, *flags], lacking

    def summary(self) -> list[Block]:
        in_full = len(self.data) <= MAX_IN_FULL
        groups: dict[tuple[str, str], list[MemoryVerdict]] = {}
        for verdict in self.data:
            if in_full:
                text = joined(verdict.sentence, verdict.qualifications, verdict.advice)
            else:
                text = joined(verdict.doubt, verdict.cause, verdict.qualifications)
            groups.setdefault((verdict.answer, text), []).append(verdict)
        blocks: list[Block] = [f"{self._heading(group)} {text}" for (_, text), group in groups.items()]
        untested = [verdict.arm for verdict in self.data if verdict.can_settle]
        if untested:
            flags, lacking = self._flags_for_controls(untested, self.run.given)
            blocks.append(Verbatim("To test it:", suggested("ablate", self.run.folder.path, *flags)))
            if lacking:
                blocks.append(lacking)
        return blocks

    def _heading(self, alike: list[MemoryVerdict]) -> str:
        names = listed(verdict.arm.label for verdict in alike)
        subject = "each" if len(alike) > 1 else "it"
        return f"{unverified_prefix(self.run.status.unmet)}Verdict on {names}: {subject} {alike[0].answer}."


def subject_of(arm: Arm) -> str:
    """Name a memory so that a reader who has not met its name can tell that it is one."""
    noun = "oracle" if arm.is_oracle else "memory"
    return f"The {noun} \N{LEFT DOUBLE QUOTATION MARK}{arm.shown_as or arm}\N{RIGHT DOUBLE QUOTATION MARK}"
