const [menu, filter, compare, firstAgent, secondAgent, comparison] =
  ["menu", "filter", "compare", "first", "second", "comparison"].map((id) => document.getElementById(id));
const { groups, notes, significant } = JSON.parse(document.getElementById("comparisons").textContent);
const sections = [...document.querySelectorAll("section")];
let shown;
let group;

function showTable() {
  shown = sections.find((section) => `#${section.dataset.anchor}` === location.hash) ?? sections[0];
  for (const section of sections) section.hidden = section !== shown;
  menu.value = shown.dataset.experiment;
  applyFilter();
  group = groups.find((group) => shown.dataset.anchor in group.tables);
  if (group) offerAgents();
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of shown.querySelectorAll("[data-agent]")) {
    row.hidden = !words.every((word) => row.dataset.agent.toLowerCase().includes(word));
  }
  const note = shown.querySelector(".no-match");
  if (note) note.hidden = Boolean(shown.querySelector("[data-agent]:not([hidden])"));
}

// The agents of the table that is shown come first, and those of every comparable table follow.
function offerAgents() {
  const own = group.tables[shown.dataset.anchor];
  const tables = [own, ...Object.values(group.tables).filter((table) => table !== own)];
  const ranked = own.agents.filter((agent) => agent.rank);
  const chosen = [...ranked, ...own.agents.filter((agent) => !agent.rank)];
  [firstAgent, secondAgent].forEach((select, side) => {
    select.replaceChildren(...tables.map((table) => {
      const options = table.agents.map((agent) => {
        const option = new Option(agent.name, agent.run, false, agent === chosen[side]);
        option.dataset.name = table === own ? `“${agent.name}”` : `“${agent.name}” (${table.heading})`;
        return option;
      });
      const optgroup = Object.assign(document.createElement("optgroup"), { label: table.heading });
      optgroup.append(...options);
      return optgroup;
    }));
  });
  compare.hidden = firstAgent.length < 2;
  shown.querySelector(".plots").after(compare);
  if (!compare.hidden) showComparison();
}

function showComparison() {
  const [first, second] = [firstAgent, secondAgent].map((select) => select.selectedOptions[0]);
  const [later, earlier] = Number(first.value) >= Number(second.value) ? [first, second] : [second, first];
  const [size, margin, p, note] = group.gaps[later.value][earlier.value];
  const [ahead, behind] = (size > 0 ? [later, earlier] : [earlier, later]).map((option) => option.dataset.name);
  const amount = (value) => (group.inPoints ? `${(100 * value).toFixed(1)} points` : value.toFixed(3));
  const sentences = [];
  if (size === 0) {
    sentences.push(`${ahead} and ${behind} have the same ${group.score}.`);
  } else if (size !== null) {
    const interval = margin === null ? "" : `, give or take ${amount(margin)}`;
    sentences.push(`${ahead} is ahead of ${behind} in ${group.score} by ${amount(Math.abs(size))}${interval}.`);
    const test = p < 0.001 ? "p under 0.001" : `p = ${p?.toFixed(3)}`;
    if (p !== null) sentences.push(`That ${p < significant ? "is beyond chance" : "could be chance"} (${test}).`);
  }
  comparison.value = [...sentences, notes[note]].join(" ").trim();
}

// The first click puts the best rows first, and the next turns them round. Empty cells stay last.
function sortBy(heading) {
  const reversed = { ascending: "descending", descending: "ascending" };
  const direction = reversed[heading.ariaSort] ?? heading.dataset.best;
  for (const other of heading.parentElement.cells) other.ariaSort = other === heading ? direction : null;
  const sign = direction === "ascending" ? 1 : -1;
  const order = (row) => JSON.parse(row.cells[heading.cellIndex].dataset.order);
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((first, second) => {
    const [a, b] = [order(first), order(second)];
    return a === null || b === null ? (a === null) - (b === null) : sign * ((a > b) - (a < b));
  }));
}

for (const heading of document.querySelectorAll(".ranking thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
menu.addEventListener("change", () => { location.hash = menu.value; });
filter.addEventListener("input", applyFilter);
compare.addEventListener("change", showComparison);
addEventListener("hashchange", showTable);
showTable();
