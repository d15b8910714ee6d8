// Builds the report from the JSON document that page.c writes. Strings become text nodes, never markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const summary = data.summary;

const WEIGHTS = {
  instructions: "the number of instructions that ran",
  line_counts: "the sum of the counts of source lines",
  entries: "the number of functions that the order lists, and the counts beside the source are made up from the order",
};

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const note = (text) => element("p", {}, text);
const count = (number) => number.toLocaleString("en-US");

// Only all is 100% and only nothing is 0%.
function percent(value, digits) {
  const step = 10 ** -digits;
  if (value > 0 && value < step) return `<${step.toFixed(digits)}%`;
  if (value < 100 && value > 100 - step) return `>${(100 - step).toFixed(digits)}%`;
  return `${value.toFixed(digits)}%`;
}

function scrollingTable(headings, body) {
  const head = element("thead", {}, element("tr", {}, ...headings));
  return element("div", { className: "scroll" }, element("table", {}, head, body));
}

function share(label, value, tone) {
  const fill = element("div", { className: `fill ${tone}` });
  fill.style.width = `${value}%`;
  return element("div", { className: "share" },
    element("span", {}, label),
    element("div", { className: "track" }, fill),
    element("span", { className: "number" }, percent(value, 1)));
}

function overview() {
  const card = (id, title, shares) => element("section", { id }, element("h2", {}, title), ...shares);
  const evidence = Object.entries(summary.evidence_percent).filter(([, value]) => value > 0);
  const guesses = summary.guesses.slice(0, 5).filter((guess) => guess.guessed_percent >= 0.05);
  const methods = Object.entries(summary.methods).filter(([, method]) => method.functions);
  return element("div", { className: "cards" },
    card("totals", "The profile's weight", [
      share("Fits as it is", summary.as_is_percent, "stale"),
      share("Can be carried", summary.carried_percent, "good"),
      share("Lost", summary.lost_percent, "lost"),
    ]),
    card("output", "What the output rests on", [
      share("Carried", summary.output_percent.carried, "good"),
      summary.hints.length ? share("Hinted", summary.output_percent.hinted, "good") : "",
      share("Guessed", summary.output_percent.guessed, "stale"),
    ]),
    guesses.length ? card("guesses", "Largest guesses",
      guesses.map((guess) => share(guess.name, guess.guessed_percent, "stale"))) : "",
    card("evidence", "How it is carried",
      evidence.map(([key, value]) => share(data.evidence_phrases[key], value, "good"))),
    card("methods", "How functions matched", methods.map(([key, method]) =>
      share(`${data.method_phrases[key]} (${count(method.functions)})`, method.weight_percent,
        key === "unmatched" ? "lost" : "good"))));
}

function moduleRow(module) {
  const remark = module.status === "new" ? "new" : module.status === "missing" ? "missing from the new release"
    : module.old_name !== module.name ? `was ${module.old_name}` : "";
  const shares = ["weight", "as_is", "carried", "guessed"].map((key) =>
    element("td", { className: "number" }, module.weight_percent ? percent(module[`${key}_percent`], 1) : "-"));
  return element("tr", {}, element("td", {}, module.name),
    element("td", { className: module.status === "missing" ? "lost" : "" }, remark), ...shares);
}

function moduleList() {
  if (!summary.modules) return "";
  const shown = summary.modules.filter((module) => module.weight_percent || module.has_counts || module.status !== "paired");
  const idle = summary.modules.length - shown.length;
  const headings = ["Module", "Change", "Weight", "Fits as it is", "Can be carried", "Guessed"].map((title, column) =>
    element("th", { className: column > 1 ? "number" : "" }, title));
  return element("section", { id: "modules" }, element("h2", {}, "Modules"),
    scrollingTable(headings, element("tbody", {}, ...shown.map(moduleRow))),
    note(`The last three shares are of each module's own weight.${idle ? ` ${count(idle)} more had no counts.` : ""}`),
    ...summary.moves.map((move) =>
      note(`Moved from ${move.from} to ${move.to}: ${count(move.functions)} of the functions, with ${percent(move.weight_percent, 1)} of the weight.`)),
    summary.outside.length ? note(`Not in the product: ${summary.outside.join(", ")}`) : "");
}

function sourceFaults() {
  const phrases = { missing: "not found", changed: "changed since they were compiled" };
  const lists = Object.entries(summary.sources).flatMap(([build, faults]) =>
    Object.entries(faults).filter(([, paths]) => paths.length).map(([kind, paths]) =>
      element("details", {},
        element("summary", { className: "stale" }, `Sources of the ${build} build ${phrases[kind]} (${count(paths.length)})`),
        element("ul", {}, ...paths.map((path) => element("li", {}, path))))));
  return lists.length ? element("section", { id: "faults" }, ...lists) : "";
}

// The cells of one side of a row. Heat is on a logarithmic scale, up to the function's hottest line.
function sourceCells(side, hottest) {
  const [line, runs, text] = side ?? ["", null, ""];
  const cells = [
    element("td", { className: `count number ${runs ? "" : "none"}` }, side ? count(runs) : ""),
    element("td", { className: "line number" }, line),
    element("td", { className: "code" }, text),
  ];
  const warmth = runs ? (Math.log1p(runs) / Math.log1p(hottest)) ** 2 : 0;
  for (const cell of cells) cell.style.setProperty("--warmth", warmth.toFixed(3));
  return cells;
}

function markCell([before, after, differs]) {
  const [sign, tone, title] = !before ? ["+", "good", "only in the new build"]
    : !after ? ["-", "lost", "only in the old build"]
    : differs ? ["~", "stale", "edited"] : ["", "", ""];
  return element("td", { className: `mark ${tone}`, title }, sign);
}

function sourceTable(entry) {
  const hottest = Math.max(...entry.rows.flatMap(([before, after]) => [before?.[1] ?? 0, after?.[1] ?? 0]));
  const headings = (title, file) => [
    element("th", { className: "count number" }, "Count"),
    element("th", { className: "line number" }, "Line"),
    element("th", {}, file ? `${title}: ${file}` : title),
  ];
  const rows = entry.rows.map((row) =>
    element("tr", {}, ...sourceCells(row[0], hottest), markCell(row), ...sourceCells(row[1], hottest)));
  return scrollingTable(
    [...headings("Old", entry.old_file), element("th", { className: "mark" }), ...headings("New", entry.new_file)],
    element("tbody", {}, ...rows));
}

function sourceView(entry) {
  const title = element("h2", {}, entry.new_name ? `${entry.name} \u2192 ${entry.new_name}` : entry.name);
  const explain = "'rekindle explain --function NAME' shows any function in full.";
  if (!entry.rows) return [title, note(`Its source was left out to keep this page small. ${explain}`)];
  if (!entry.rows.length) return [title, note("The debug information has no lines for it.")];
  const hasText = entry.rows.some(([before, after]) => before?.[2] || after?.[2]);
  const legend = hasText
    ? "Lines with code: ~ edited, + only in the new build, - only in the old. Inlined code counts at its call."
    : "Its source was not given or not found, so only line numbers are shown.";
  const rest = entry.rows_left_out ? [note(`${count(entry.rows_left_out)} more lines. ${explain}`)] : [];
  return [title, note(legend), sourceTable(entry), ...rest];
}

const COLUMNS = [
  { key: "name", title: "Function" },
  ...(summary.modules ? [{ key: "module", title: "Module" }] : []),
  { key: "old_file", title: "File" },
  { key: "method", title: "Match" },
  { key: "weight", title: "Weight", numeric: true, help: "Its share of the weight" },
  { key: "stale", title: "Stale", numeric: true, help: "The share that would be of no use without a carry" },
  { key: "lost", title: "Lost", numeric: true, help: "The share that cannot be carried" },
];

function functionRow(entry) {
  return element("tr", {}, ...COLUMNS.map(({ key, numeric }) => {
    const value = entry[key] ?? "";
    if (numeric) return element("td", { className: `number ${value ? key : "none"}` }, value ? percent(value, 2) : "0");
    return element("td", { title: value }, key === "name" ? element("button", {}, value) : value);
  }));
}

function functionList(onChoose) {
  const items = data.functions.map((entry) => ({ entry, row: functionRow(entry) }));
  const body = element("tbody");
  const filter = element("input", { type: "search", placeholder: "Filter by name or file", ariaLabel: "Filter" });
  const headings = COLUMNS.map(({ title, numeric, help }) =>
    element("th", { className: numeric ? "number" : "", title: help ?? "" }, element("button", {}, title)));

  function refresh() {
    const wanted = filter.value.trim().toLowerCase();
    const matches = ({ entry }) =>
      [entry.name, entry.new_name, entry.old_file, entry.module].some((text) => text?.toLowerCase().includes(wanted));
    body.replaceChildren(...items.filter(matches).map(({ row }) => row));
  }

  function sortBy(index) {
    const { key, numeric } = COLUMNS[index];
    const current = headings[index].getAttribute("aria-sort");
    const descending = current ? current === "ascending" : numeric;
    const compare = numeric ? (a, b) => a - b : new Intl.Collator("en").compare;
    items.sort((a, b) => (descending ? -1 : 1) * compare(a.entry[key] ?? "", b.entry[key] ?? ""));
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[index].setAttribute("aria-sort", descending ? "descending" : "ascending");
    refresh();
  }

  function choose(item) {
    for (const { row } of items) row.removeAttribute("aria-current");
    item.row.setAttribute("aria-current", "true");
    onChoose(item.entry);
  }

  filter.addEventListener("input", refresh);
  headings.forEach((heading, index) => heading.addEventListener("click", () => sortBy(index)));
  for (const item of items) item.row.addEventListener("click", () => choose(item));
  sortBy(COLUMNS.findIndex(({ key }) => key === "weight"));
  if (items.length) choose(items[0]);

  const ran = summary.functions.old;
  const title = items.length < ran
    ? `The ${count(items.length)} costliest of the ${count(ran)} functions that ran`
    : `Functions that ran (${count(ran)})`;
  return element("section", { id: "functions" },
    element("div", { className: "toolbar" }, element("h2", {}, title), filter),
    scrollingTable(headings, body));
}

function main() {
  const profiles = data.profiles > 1 ? `${data.profile} and ${count(data.profiles - 1)} more` : data.profile;
  const source = element("section", { id: "source" });
  document.title = `rekindle: ${profiles} onto ${data.new}`;
  document.body.append(
    element("h1", {}, document.title),
    note(`Weight is ${WEIGHTS[summary.unit]}. Every share is of the whole weight of the profile, or of the output.`),
    summary.sparse ? note("The profile is a thin sample, so code without records is unknown, not cold.") : "",
    overview(),
    moduleList(),
    sourceFaults(),
    functionList((entry) => source.replaceChildren(...sourceView(entry))),
    source);
}

main();
