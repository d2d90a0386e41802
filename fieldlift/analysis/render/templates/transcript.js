// Draws two episodes side by side. Text from a run is inserted only as text nodes, never as HTML.

const transcripts = (() => {
  const OUTCOMES = { success: "Success", partial: "Partial credit", failure: "Failure", read: "The memory read this part of the history" };
  const FEW_NOTES = 10;
  const SHORT_TEXT = 1500; // A longer text starts folded.
  const PREVIEW = 200;
  const OPENING_ROWS = 3; // the arm, the goal and the notes

  function make(tag, className, ...children) {
    const element = document.createElement(tag);
    element.className = className;
    element.append(...children.filter(Boolean));
    return element;
  }

  function words(text) {
    if (text.length <= SHORT_TEXT) return make("span", "words", text);
    const start = make("span", "start", `${text.slice(0, PREVIEW)}\u2026 `);
    const summary = make("summary", "", start, `(${text.length.toLocaleString("en")} characters)`);
    return make("details", "long", summary, make("span", "words", text));
  }

  function chance([action, probability, isTaken]) {
    const bar = make("div", "fill");
    bar.style.width = `${100 * probability}%`;
    const percent = make("span", "", `${(100 * probability).toFixed(1)}%`);
    return make("div", isTaken ? "chance taken" : "chance", make("span", "", action), make("div", "", bar), percent);
  }

  function entry([kind, label, content]) {
    if (kind === "chances") return make("div", "entry chances", ...content.map(chance));
    if (kind === "thought" || kind === "offered") {
      return make("details", `entry ${kind}`, make("summary", "", label), make("span", "words", content));
    }
    return make("div", `entry ${kind}`, label && make("span", "who", label), words(content));
  }

  function note({ text, origin, author, altered }, linkTo) {
    const from = make("small", "", origin);
    if (author !== undefined) {
      const link = make("a", "", altered ? `altered from what task ${author} wrote` : `written by task ${author}`);
      link.href = linkTo(author);
      from.append(origin && ", ", link);
    }
    return make("div", "note", words(text), from);
  }

  function notes(episode, arm, linkTo) {
    const drawn = (episode.notes ?? []).map((each) => note(each, linkTo));
    if (!drawn.length) return [arm.reads && make("h5", "", "No notes")];
    if (episode.more_notes) drawn.push(make("p", "remark", `The page leaves out ${episode.more_notes} more.`));
    const heading = make("h5", "", `Notes (${episode.tokens ?? 0} tokens)`);
    if (drawn.length <= FEW_NOTES) return [heading, ...drawn];
    const count = episode.notes.length + (episode.more_notes ?? 0);
    return [heading, make("details", "", make("summary", "", `${count} notes`), ...drawn)];
  }

  const verdict = (episode) => (episode.left_out ? `Left out, because ${episode.left_out}` : OUTCOMES[episode.outcome]);

  function nothingStored(arm) {
    if (!arm.learns) return [];
    if (!arm.may_have_own_store) return [make("h5", "", "Memory stored nothing")];
    return [make("h5", "", "Nothing stored in the field"), make("p", "remark", "If this method has its own store, changes to it are not logged.")];
  }

  function ending(episode, arm) {
    const changes = (episode.changes ?? []).map(([change, text]) => make("div", "note", words(text), make("small", "", change)));
    const outcome = [verdict(episode), ...(episode.measures ?? [])].join("; ");
    const isPlayed = episode.outcome !== "read";
    return [
      isPlayed && make("h5", "", "Outcome"),
      isPlayed && make("p", "outcome", `${outcome}.`),
      episode.answer && entry(["answer", "Right answer", episode.answer]),
      ...(changes.length ? [make("h5", "", "What memory stored"), ...changes] : nothingStored(arm)),
    ];
  }

  const acted = (step) => JSON.stringify(step?.filter(([kind]) => kind === "action" || kind === "call"));

  // Return the first step at which two episodes took other actions, or -1.
  function parting(episodes) {
    if (episodes.length < 2 || !episodes.every((episode) => episode?.steps)) return -1;
    const [first, second] = episodes.map((episode) => episode.steps);
    const longer = first.length > second.length ? first : second;
    return longer.findIndex((_, number) => acted(first[number]) !== acted(second[number]));
  }

  function step(entries, number, isAlone, isParting) {
    const remark = isParting ? ", the first where the actions differ" : "";
    const heading = !isAlone && make("h5", "", `Step ${number + 1}${remark}`);
    return make("div", isParting ? "step parting" : "step", heading, ...entries.map(entry));
  }

  function exactPrompts(command, hasChances) {
    return make(
      "div",
      "exact",
      hasChances && make("p", "", "The bars are the model's probabilities, before temperature is applied."),
      make("p", "", "For the exact prompts, run this in the run's folder:"),
      make("pre", "", command),
    );
  }

  // Each child of a card is a row of the grid, so that the same step of both arms lies side by side.
  function card(episode, { arm, linkTo, command }, { steps, partsAt }) {
    const result = episode?.outcome && make("span", "badge", episode.left_out ? "Left out" : verdict(episode));
    const head = make("header", "", make("h4", "", arm.label, " ", result), make("p", "meaning", arm.meaning));
    if (!episode) return make("article", "", head, make("p", "", "This arm did not play this task."));
    if (!episode.outcome) {
      const advice = make("p", "", "This episode is not in the page. To read it, run this in the run's folder:");
      return make("article", "", head, make("div", "", advice, make("pre", "", command)));
    }
    const hasChances = episode.steps?.flat().some(([kind]) => kind === "chances");
    const end = make("div", "ending", ...ending(episode, arm), exactPrompts(command, hasChances));
    end.style.gridRow = `${OPENING_ROWS + (episode.steps?.length ?? 0) + 1} / -1`;
    return make(
      "article",
      episode.left_out ? "" : episode.outcome,
      head,
      make("div", "goal", episode.goal && make("h5", "", "Goal"), episode.goal && words(episode.goal)),
      make("div", "notes", ...(episode.outcome === "read" ? [] : notes(episode, arm, linkTo))),
      ...(episode.steps ?? []).map((entries, number) => step(entries, number, steps === 1, number === partsAt)),
      end,
    );
  }

  function draw(episodes, sides) {
    const steps = Math.max(...episodes.map((episode) => episode?.steps?.length ?? 0));
    const layout = { steps, partsAt: steps > 1 ? parting(episodes) : -1 };
    const cards = episodes.map((episode, side) => card(episode, sides[side], layout));
    for (const each of cards) each.style.gridRow = `span ${OPENING_ROWS + steps + 1}`;
    return cards;
  }

  return { make, draw };
})();
