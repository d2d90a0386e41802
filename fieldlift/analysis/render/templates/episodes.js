"use strict";
// The episode browser. Text from a run is inserted only as text nodes, never as HTML.

const byId = (id) => document.getElementById(id);
const boxes = [...byId("arms").querySelectorAll("input")];
const unpacked = new Map();
const state = { task: 0, linked: null, turn: 0 };

const ticked = () => [...boxes.keys()].filter((arm) => boxes[arm].checked);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function unpack(seed) {
  if (!unpacked.has(seed)) {
    const bytes = Uint8Array.from(atob(byId(`packed-${seed}`).textContent), (mark) => mark.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(seed, new Response(stream).json());
  }
  return unpacked.get(seed);
}

const COMPARED = {
  outcomes: (episode) => episode.won,
  actions: (episode) => JSON.stringify(episode.steps.map((step) => step[1])),
};

const counts = (episode) => episode && !episode.left_out;

function matching(data, arms) {
  const compared = COMPARED[byId("filter").value];
  const differs = (task) => new Set(arms.map((arm) => data.arms[arm][task]).filter(counts).map(compared)).size > 1;
  return [...data.keys.keys()].filter((task) => !compared || differs(task));
}

function place(task, arm) {
  const parts = { seed: byId("seed").value, task, show: arm ? "all" : byId("filter").value, ticked: ticked().join("-") };
  return `#${new URLSearchParams(arm ? { ...parts, arm } : parts)}`;
}

function note([id, text, origin, author, altered], box) {
  const from = make("small", "", [id, origin].filter(Boolean).join(", "));
  if (author !== null) {
    const link = make("a", "", altered ? `altered from what task ${author} wrote` : `written by task ${author}`);
    link.href = place(author, box.dataset.source);
    from.append(", ", link);
  }
  return make("p", "note", text, from);
}

function chances(call, taken) {
  if (typeof call === "string") return [make("p", "note", call, make("small", "", "the reply"))];
  return call.map(([action, chance]) => {
    const bar = make("div", "bar");
    bar.style.width = `${100 * chance}%`;
    const parts = [make("span", "", action), make("div", "", bar), make("span", "", `${(100 * chance).toFixed(1)}%`)];
    return make("div", action === taken ? "chance taken" : "chance", ...parts);
  });
}

function step([stage, action, result, calls]) {
  const heading = make("p", result === "worked" ? "step" : "step failed", `${stage}: ${action ?? "no valid action"} (${result})`);
  const asked = calls.map((call, number) =>
    number < calls.length - 1 ? [...chances(call, null), make("p", "", "The agent chose to read from memory, and was then asked again.")] : chances(call, action),
  );
  return [heading, ...asked.flat()];
}

function card(episode, box) {
  const name = make("h3", "", box.parentElement.textContent.trim());
  if (!episode) return make("article", "", name, make("p", "", "This arm did not play this task."));
  const [cost, optimum] = episode.cost;
  const measures = [`cost ${cost}`, optimum && `optimum ${optimum}`, episode.score && `score ${episode.score}`];
  const detail = episode.answer ? `the answer was ${episode.answer}` : measures.filter(Boolean).join(", ");
  const written = [
    ...episode.events.map(([change, text]) => make("p", "note", text, make("small", "", change))),
    ...episode.unusable.map(([text, flaw]) => make("p", "note", text, make("small", "", `unusable: ${flaw}`))),
  ];
  const [look, outcome] = episode.won ? ["won", "Success"] : ["lost", "Failure"];
  return make(
    "article",
    [episode.left_out ? "" : look, box.value === state.linked ? "linked" : ""].join(" "),
    name,
    make("p", "", episode.left_out ? `Left out of every arm, because ${episode.left_out}.` : `${outcome}; ${detail}`),
    make("h4", "", episode.tokens ? `Notes (${episode.tokens} tokens)` : "No notes"),
    ...episode.notes.map((each) => note(each, box)),
    make("h4", "", "Steps"),
    ...episode.steps.flatMap(step),
    ...(written.length ? [make("h4", "", "Memory"), ...written] : []),
  );
}

async function show() {
  const turn = ++state.turn;
  const data = await unpack(byId("seed").value);
  if (turn !== state.turn) return;
  const arms = ticked();
  const tasks = matching(data, arms);
  const task = tasks.find((each) => each >= state.task) ?? tasks.at(-1);
  byId("task").replaceChildren(...tasks.map((each) => new Option(`${each}: ${data.keys[each].slice(0, 80)}`, each, false, each === task)));
  byId("count").textContent = `${tasks.length} of ${data.keys.length} tasks`;
  byId("previous").disabled = task === tasks[0];
  byId("next").disabled = task === tasks.at(-1);
  if (task === undefined) return byId("cards").replaceChildren(make("p", "", "These arms do not differ on any task."));
  state.task = task;
  const title = make("p", "", `Seed ${byId("seed").value}, task ${task}: ${data.keys[task]}`);
  byId("cards").replaceChildren(title, ...arms.map((arm) => card(data.arms[arm][task], boxes[arm])));
}

// The URL records the current view, so that the Back button works and a view can be shared.
async function moved(by = 0) {
  byId("task").selectedIndex += by;
  state.task = Number(byId("task").value || state.task);
  state.linked = null;
  await show();
  history.replaceState(null, "", place(state.task));
}

async function followed() {
  const asked = new URLSearchParams(location.hash.slice(1));
  if (!byId(`packed-${asked.get("seed")}`)) return show();
  byId("seed").value = asked.get("seed");
  byId("filter").value = Object.hasOwn(COMPARED, asked.get("show")) ? asked.get("show") : "all";
  state.task = Number(asked.get("task")) || 0;
  state.linked = asked.get("arm");
  const wanted = asked.get("ticked")?.split("-") ?? ticked().map(String);
  boxes.forEach((box, arm) => (box.checked = wanted.includes(String(arm)) || box.value === state.linked));
  await show();
  byId("episodes").scrollIntoView();
}

byId("episodes").addEventListener("change", () => moved());
byId("previous").addEventListener("click", () => moved(-1));
byId("next").addEventListener("click", () => moved(1));
addEventListener("hashchange", followed);
followed();
