// The episode browser's controls. The address after "#" records the view, so that it can be linked to.

{
  const { make, draw } = transcripts;
  const byId = (id) => document.getElementById(id);
  const about = JSON.parse(byId("episodes").dataset.about);
  const names = about.arms.map((arm) => arm.name);
  const pickers = [byId("first-arm"), byId("second-arm")];
  const number = (count) => count.toLocaleString("en");
  const inOrder = (one, other) => one.seed - other.seed || one.task - other.task;

  // The tasks that the page holds. A task that is not scored has no `scores`, and matches no filter.
  // A linked task may come twice: with only the arms that its links name, and later with all of them.
  const rows = new Map();
  for (const bundle of byId("episodes").querySelectorAll("[data-rows]")) {
    const seed = Number(bundle.dataset.seed);
    JSON.parse(bundle.dataset.rows).forEach(([task, title, scores, actions], place) => {
      rows.set(`${seed} ${task}`, { seed, task, title, scores, actions, bundle, place });
    });
  }
  const held = [...rows.values()].sort(inOrder);

  // `total` counts over the whole run, including the tasks that the page leaves out.
  const { played, better, actions: actedApart } = about.totals;
  const isGraded = about.metric !== "success";
  const FILTERS = {
    outcomes: {
      test: ({ scores }, a, b) => scores[a] !== scores[b],
      total: (a, b) => better[a][b] + better[b][a],
      claim: (a, b) => `The ${isGraded ? "scores" : "outcomes"} of ${a} and ${b} differ on`,
    },
    fixed: {
      test: ({ scores }, a, b) => scores[b] > scores[a],
      total: (a, b) => better[a][b],
      claim: (a, b) => (isGraded ? `${b} scored higher than ${a} on` : `${b} succeeded where ${a} failed on`),
    },
    broke: {
      test: ({ scores }, a, b) => scores[b] < scores[a],
      total: (a, b) => better[b][a],
      claim: (a, b) => (isGraded ? `${b} scored lower than ${a} on` : `${b} failed where ${a} succeeded on`),
    },
    actions: {
      test: ({ actions }, a, b) => actions[a] !== actions[b],
      total: (a, b) => actedApart[a][b],
      claim: (a, b) => `The actions of ${a} and ${b} differ on`,
    },
  };

  const [firstApart] = matching({ arms: about.pair, filter: "outcomes" });
  const opening = firstApart ?? held.find((row) => row.scores) ?? held[0];
  let view = { seed: opening?.seed ?? 0, task: opening?.task ?? 0, arms: about.pair, filter: "all" };
  let drawn = ""; // the address of the view on the screen
  let lastPicker = null;

  function matching({ arms, filter }) {
    if (filter === "all") return held;
    const counts = (row) => row.scores && arms.every((arm) => row.scores[arm] !== null);
    return held.filter((row) => counts(row) && FILTERS[filter].test(row, ...arms));
  }

  function addressOf({ seed, task, arms, filter }) {
    const parts = [["seed", seed], ["task", task], ...arms.map((arm) => ["arm", names[arm]])];
    return `#episodes?${new URLSearchParams(filter === "all" ? parts : [...parts, ["show", filter]])}`;
  }

  // An arm that is named alone is shown beside the baseline.
  function pairOf(arms) {
    if (arms.length > 1) return arms.slice(0, 2);
    return arms.length && arms[0] !== about.pair[0] ? [about.pair[0], arms[0]] : about.pair;
  }

  function viewAt(address) {
    const asked = new URLSearchParams(address.slice("#episodes?".length));
    const whole = (name) => (/^\d+$/.test(asked.get(name)) ? Number(asked.get(name)) : view[name]);
    const arms = asked.getAll("arm").map((name) => names.indexOf(name));
    const filter = Object.hasOwn(FILTERS, asked.get("show")) ? asked.get("show") : "all";
    return { seed: whole("seed"), task: whole("task"), arms: pairOf(arms.filter((arm) => arm >= 0)), filter };
  }

  function countText(matches) {
    const seeds = about.seeds === 1 ? "on the run's one seed" : `over all ${number(about.seeds)} seeds`;
    if (view.filter === "all") {
      const share = held.length < about.tasks ? `${number(held.length)} of the` : "all";
      const unscored = about.phased ? " That includes those from which a memory only learns." : "";
      return `This page has ${share} ${number(about.tasks)} tasks, ${seeds}.${unscored}`;
    }
    const [a, b] = view.arms;
    const total = FILTERS[view.filter].total(a, b);
    const claim = FILTERS[view.filter].claim(about.arms[a].label, about.arms[b].label);
    const among = `${number(played[a][b])} ${about.phased ? "test " : ""}tasks that count for both`;
    const share = matches.length < total ? ` This page has ${number(matches.length)} of them.` : "";
    return `${claim} ${total ? number(total) : "none"} of the ${among}, ${seeds}.${share}`;
  }

  // Options are replaced only when they change, since that would close an open list.
  function fill(select, options, chosen) {
    const listed = JSON.stringify(options);
    if (select.listed !== listed) {
      select.length = 0;
      for (const [value, text] of options) select.append(new Option(text, value));
      select.listed = listed;
    }
    select.value = chosen;
  }

  const neighbours = (matches) => ({
    previous: matches.findLast((row) => inOrder(row, view) < 0),
    next: matches.find((row) => inOrder(row, view) > 0),
  });

  function showControls(matches) {
    const arms = about.arms.map((arm, place) => [place, arm.label]);
    pickers.forEach((picker, side) => fill(picker, arms, view.arms[side]));
    byId("filter").value = view.filter;
    const seeds = [...new Set(matches.map((row) => row.seed))];
    fill(byId("seed"), seeds.map((seed) => [seed, seed]), view.seed);
    const tasks = matches.filter((row) => row.seed === view.seed);
    fill(byId("task"), tasks.map((row) => [row.task, `${row.task}: ${row.title}`]), view.task);
    byId("count").textContent = countText(matches);
    // A button that is really disabled would lose the keyboard's focus.
    for (const [id, row] of Object.entries(neighbours(matches))) byId(id).setAttribute("aria-disabled", !row);
  }

  async function episodesOf({ bundle, place }) {
    const bytes = Uint8Array.from(atob(bundle.textContent), (mark) => mark.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return (await new Response(stream).json())[place];
  }

  function sideOf(place) {
    const arm = about.arms[place];
    const { seed, task, arms } = view;
    const source = names.indexOf(arm.source);
    const beside = arms.includes(source) ? arms : arms.map((each) => (each === place ? source : each));
    return {
      arm,
      linkTo: (author) => addressOf({ seed, task: author, arms: source < 0 ? arms : beside, filter: "all" }),
      command: `fieldlift show . --arm ${arm.typed} --seed ${seed} --task ${task}`,
    };
  }

  function absent(sides) {
    if (held.length === about.tasks) return [make("p", "", "This report has no such task.")];
    const commands = sides.map((side) => side.command).join("\n");
    return [make("p", "", "This task is not in the page. To read it, run this in the run's folder:"), make("pre", "", commands)];
  }

  function unfold() {
    for (const thought of byId("cards").querySelectorAll(".thought")) thought.open = byId("unfold").checked;
  }

  async function show() {
    const address = addressOf(view);
    const matches = matching(view);
    showControls(matches);
    if (address === drawn) return; // Whatever the reader has unfolded stays so.
    const row = rows.get(`${view.seed} ${view.task}`);
    const isEmpty = view.filter !== "all" && !matches.length;
    const episodes = row && (await episodesOf(row));
    if (address !== addressOf(view)) return;
    drawn = address;
    const arms = [...new Set(view.arms)];
    const sides = arms.map(sideOf);
    const title = `Seed ${view.seed}, task ${view.task}${row?.title ? `: ${row.title}` : ""}`;
    byId("episode-title").textContent = isEmpty ? "No task in this page matches" : title;
    const cards = row ? draw(arms.map((arm) => episodes[arm]), sides) : absent(sides);
    byId("cards").replaceChildren(...(isEmpty ? [] : cards));
    unfold();
  }

  // The history marks each entry that has been shown, and the browser then restores its scroll position.
  const VISITED = { visited: true };

  function go(change, picker = null) {
    view = { ...view, ...change };
    const matches = matching(view);
    const nearest = matches.find((row) => inOrder(row, view) >= 0) ?? matches.at(-1) ?? view;
    view = { ...view, seed: nearest.seed, task: nearest.task };
    // Moving through one list with the arrow keys leaves one entry in the history.
    const continues = picker && picker === lastPicker;
    history[continues ? "replaceState" : "pushState"](VISITED, "", addressOf(view));
    lastPicker = picker;
    byId("episode").classList.add("in-use");
    return show();
  }

  async function follow(isNew = !history.state?.visited) {
    lastPicker = null;
    if (location.hash === "#episodes") return show().then(() => history.replaceState(VISITED, "", addressOf(view)));
    if (!location.hash.startsWith("#episodes?")) {
      // The entry of another section keeps the view too, so that a reload there does not lose it.
      if (history.state?.address) view = viewAt(history.state.address);
      history.replaceState({ address: addressOf(view) }, "");
      return show();
    }
    view = viewAt(location.hash);
    const isOther = addressOf(view) !== drawn;
    history.replaceState(VISITED, "");
    await show();
    if (!isNew && !isOther) return;
    byId("episode").scrollIntoView();
    byId("episode-title").focus({ preventScroll: true });
  }

  const CHANGES = {
    "first-arm": (value) => ({ arms: [Number(value), view.arms[1]] }),
    "second-arm": (value) => ({ arms: [view.arms[0], Number(value)] }),
    filter: (value) => ({ filter: value }),
    seed: (value) => ({ seed: Number(value), task: 0 }),
    task: (value) => ({ task: Number(value) }),
  };
  for (const [id, change] of Object.entries(CHANGES)) {
    byId(id).addEventListener("change", () => go(change(byId(id).value), id));
  }
  for (const id of ["previous", "next"]) {
    byId(id).addEventListener("click", () => {
      const row = neighbours(matching(view))[id];
      if (row) go({ seed: row.seed, task: row.task });
    });
  }
  byId("unfold").addEventListener("change", unfold);
  addEventListener("hashchange", () => follow());
  // A link to the address that the page already has raises no hashchange.
  document.addEventListener("click", (event) => {
    if (location.hash.startsWith("#episodes?") && event.target.closest("a")?.getAttribute("href") === location.hash) follow(true);
  });

  if (held.length < about.tasks) {
    byId("trimmed").hidden = false;
    byId("trimmed").append(
      `To stay small, this page leaves out ${number(about.tasks - held.length)} of the ${number(about.tasks)} tasks. `,
      "It favours those that its tables link to, and then those where the arms differ, so they are not a fair sample. ",
      "To list every task of an arm and a seed, run this in the run's folder: ",
      make("code", "", `fieldlift show . --arm ${about.arms[about.pair[1]].typed} --seed ${view.seed}`),
    );
  }
  follow();
}
