"""The sections of a run's report, in order. A new one is a subclass of Section and one line here."""

from pkgutil import resolve_name
from typing import Any

from fieldlift.analysis.sections.base import Section

SECTIONS = [
    "fieldlift.analysis.sections.lifts:Lifts",
    "fieldlift.analysis.sections.lifts:Intervals",
    "fieldlift.analysis.sections.lifts:Scores",
    "fieldlift.analysis.sections.per_seed:PerSeed",
    "fieldlift.analysis.sections.arms:Arms",
    "fieldlift.analysis.sections.replies:Replies",
    "fieldlift.analysis.sections.replies:ReplyBounds",
    "fieldlift.analysis.sections.tool_calls:ToolCalls",
    "fieldlift.analysis.sections.left_out:LeftOut",
    "fieldlift.analysis.sections.left_out:LeftOutBounds",
    "fieldlift.analysis.sections.use:Use",
    "fieldlift.analysis.sections.main_results:MainResults",
    "fieldlift.analysis.sections.main_results:Floor",
    "fieldlift.analysis.sections.conversations:Categories",
    "fieldlift.analysis.sections.phases:LearningCurve",
    "fieldlift.analysis.sections.phases:PhaseCosts",
    "fieldlift.analysis.sections.judge:JudgeCheck",
    "fieldlift.analysis.sections.costs:Costs",
    "fieldlift.analysis.sections.ranking:Ranking",
    "fieldlift.analysis.sections.novelty:NewTasks",
    "fieldlift.analysis.sections.novelty:Similarity",
    "fieldlift.analysis.sections.accuracy:Accuracy",
    "fieldlift.analysis.sections.accuracy:TaskTypes",
    "fieldlift.analysis.sections.env_tables:EnvironmentTables",
    "fieldlift.analysis.sections.ablations:Ablations",
    "fieldlift.analysis.sections.verdicts:Verdicts",
    "fieldlift.analysis.sections.changes:TaskChanges",
    "fieldlift.analysis.sections.ablations:Variants",
    "fieldlift.analysis.sections.leaderboard:Leaderboard",
    "fieldlift.analysis.sections.leaderboard:Metering",
    "fieldlift.analysis.sections.leaderboard:Versions",
    "fieldlift.analysis.sections.leaderboard:Condensers",
    "fieldlift.analysis.sections.roles:Roles",
    "fieldlift.analysis.sections.feedback:FeedbackAccuracy",
    "fieldlift.analysis.sections.drift:Change",
    "fieldlift.analysis.sections.drift:Drift",
    "fieldlift.analysis.sections.contexts:Contexts",
    "fieldlift.analysis.sections.contexts:DroppedSteps",
    "fieldlift.analysis.sections.budgets:Budgets",
    "fieldlift.analysis.sections.speed:Throughput",
]


def section_classes() -> list[type[Section[Any]]]:
    return [resolve_name(path) for path in SECTIONS]
