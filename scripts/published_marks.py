"""Mark real models' published replies with the default settings, and compare with the publisher's marks.

    python scripts/published_marks.py FOLDER [--show]

Each row of a FOLDER/*.jsonl file has a `question`, its right `answer`, a `reply`, the mark that was
`published`, and any `options`. The file is read, and each reply is read and marked, by the code of a run.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fieldlift.config.loading import build_config
from fieldlift.data.user_data import UserData
from fieldlift.models.encoding import Encoder
from fieldlift.models.scripted import WordTokenizer
from fieldlift.records import Call
from fieldlift.runner.agent.formats import format_for


@dataclass(frozen=True)
class Marked:
    line: int
    row: dict
    answer: str | None
    ours: bool

    @property
    def published(self) -> bool:
        return self.row["published"]


def squeezed(text: str) -> str:
    return "".join(text.split())


def marks(path: Path) -> Iterator[Marked]:
    config = build_config(
        {"env": "qa", "dataset": str(path), "model": "scripted:expert", "decode": "generate"}
    )
    records, _ = config.env_class.read_data(config)
    env = config.model_copy(update={"records": UserData.of(records)}).environment(1)
    encoder = Encoder(WordTokenizer(), config.context)
    asked = [squeezed(env.inner.question(index)) for index in range(env.size)]
    for line, text in enumerate(path.read_text(encoding="utf-8").rstrip().split("\n"), 1):
        row = json.loads(text)
        parts = [squeezed(part) for part in (row["question"], *row.get("options", {}).values())]
        holding = [index for index, question in enumerate(asked) if all(part in question for part in parts)]
        if not holding:
            raise SystemExit(f"{path.name}, line {line}: a run would not ask this whole question.")
        attempt = env.start(min(holding, key=lambda index: len(asked[index])))
        call = Call(0, "actor", 1, "", "", 0, text=row["reply"])
        answer = format_for(config, attempt.observe()).read(call, encoder).action
        attempt.act(answer)
        yield Marked(line, row, answer, attempt.outcome().success)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print the end of each reply that we disagree on")
    given = parser.parse_args()
    files = {path.stem: list(marks(path)) for path in sorted(given.folder.glob("*.jsonl"))}
    print("| file | replies | right, as published | right, by us | only by us | only as published |")
    print("| --- " * 6 + "|")
    total = [each for found in files.values() for each in found]
    for name, found in (files | {"all": total}).items():
        counts = [
            len(found),
            sum(each.published for each in found),
            sum(each.ours for each in found),
            sum(each.ours > each.published for each in found),
            sum(each.ours < each.published for each in found),
        ]
        print(f"| {name} | {' | '.join(map(str, counts))} |")
    for name, found in files.items():
        for each in found:
            if given.show and each.ours != each.published:
                print(f"\n{name}, line {each.line}: we read {each.answer!r:.200}, and marked it {each.ours}.")
                print(
                    f"The right answer is {each.row['answer']!r}. The reply ends {each.row['reply'][-300:]!r}"
                )


if __name__ == "__main__":
    main()
