"""Each memory's verdict over all of a study's cells."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fieldlift.analysis.document import Answer
from fieldlift.analysis.sections.verdicts import MemoryVerdict, subject_of
from fieldlift.analysis.wording import listed, unverified_prefix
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
        return _sentence([self], verdict.sentence, verdict.qualifications)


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
    groups: dict[tuple[str, ...], list[CellVerdict]] = {}
    for each in own:
        verdict = each.verdict
        qualifications = verdict.qualifications if qualified else ""
        groups.setdefault((verdict.answer, verdict.doubt, verdict.cause, qualifications), []).append(each)
    for (_, *sentences), alike in groups.items():
        yield _sentence(alike, *sentences)


def _sentence(alike: Sequence[CellVerdict], *more: str) -> str:
    prefix = unverified_prefix(any(each.unverified for each in alike))
    names = [each.cell for each in alike]
    cells = "; ".join(names) if any("," in name for name in names) else listed(names)
    return " ".join(filter(None, [f"{prefix}For {cells}, it {alike[0].verdict.answer}.", *more]))
