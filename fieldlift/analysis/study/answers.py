"""Each memory's verdict over all of a study's cells."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fieldlift.analysis.document import Answer
from fieldlift.analysis.sections.verdicts import MemoryVerdict, subject_of
from fieldlift.analysis.wording import joined, listed, points, unverified_prefix
from fieldlift.config.view import View
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm

MAX_IN_FULL = 3  # With more verdicts in the study, the cells that agree share one sentence.
MAX_QUALIFIED = 2  # With more memories, qualifications are folded away, so that all fit on one screen.


class CellVerdict(NamedTuple):
    cell: str  # its label
    verdict: MemoryVerdict
    unverified: bool

    @property
    def in_full(self) -> str:
        verdict = self.verdict
        opening = f"{unverified_prefix(self.unverified)}For {self.cell}, it {verdict.answer}."
        return joined(opening, verdict.sentence, verdict.qualifications)

    @property
    def with_lift(self) -> str:
        lift = self.verdict.lift_pp
        return self.cell if lift is None else f"{self.cell} ({points(lift)} points)"


def answers(verdicts: Sequence[CellVerdict]) -> Iterator[Answer]:
    by_arm: dict[Arm, list[CellVerdict]] = {}
    for each in verdicts:
        by_arm.setdefault(each.verdict.arm, []).append(each)
    for arm, own in by_arm.items():
        prefix = unverified_prefix(any(each.unverified for each in own))
        counts = Counter(each.verdict.answer for each in own)
        heading = f"{prefix}{subject_of(arm)} {_tally(counts)}"
        findings = {each.verdict.firm_finding for each in own}
        finding = findings.pop() if len(findings) == 1 else None
        in_full = [each.in_full for each in own]
        if len(verdicts) <= MAX_IN_FULL:
            yield Answer(heading, finding, arm.meaning, in_full)
        else:
            in_brief = list(_grouped(own, qualified=len(by_arm) <= MAX_QUALIFIED))
            yield Answer(heading, finding, arm.meaning, in_brief, in_full)


def two_baselines(view: View) -> list[str]:
    if view.baseline == BASELINE:
        return []
    return [f"These verdicts compare each memory with no memory. The lifts are over {view.baseline_label}."]


def _tally(counts: Mapping[str, int]) -> str:
    total = sum(counts.values())
    if len(counts) > 1:
        return listed(f"{answer} in {count} of {total} runs" for answer, count in counts.items())
    (answer,) = counts
    if total == 1:
        return answer
    is_negative = "not" in answer.split()
    return f"{answer} in {'any' if is_negative else 'each'} of its {total} runs"


def _grouped(own: Sequence[CellVerdict], qualified: bool) -> Iterator[str]:
    """Cells with the same verdict share a paragraph, and a reason that all of them have is given once."""
    reasons = [_reason(each.verdict, qualified) for each in own]
    outcomes = {(each.verdict.answer, each.verdict.doubt) for each in own}
    is_shared = len(set(reasons)) == 1 and len(outcomes) > 1
    groups: dict[tuple[str, str, str], list[CellVerdict]] = {}
    for each, reason in zip(own, reasons, strict=True):
        groups.setdefault((each.verdict.answer, each.verdict.doubt, reason), []).append(each)
    for (answer, doubt, reason), alike in groups.items():
        prefix = unverified_prefix(any(each.unverified for each in alike))
        yield joined(f"{prefix}It {answer} for {_with_lifts(alike)}.", doubt, "" if is_shared else reason)
    if is_shared:
        yield f"In all of these runs: {reasons[0]}"


def _reason(verdict: MemoryVerdict, qualified: bool) -> str:
    return joined(verdict.cause, verdict.qualifications if qualified else "")


def _with_lifts(alike: Sequence[CellVerdict]) -> str:
    names = [each.with_lift for each in alike]
    return "; ".join(names) if any("," in each.cell for each in alike) else listed(names)
