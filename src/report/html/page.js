// The page: its state, the ranked table, the filters and the summaries.

const PAGE_SIZE = 20;
const FIRST_LANES = 5;
const FIRST_ROWS = 10;
const MEANINGS = {
  suspect: "unlike its named author",
  outsider: "names nobody on the team",
  unsure: "could not be judged",
  team: "fits its named author",
  skipped: "nothing to judge, or approved",
};

const state = {
  verdicts: new Set(), person: null, sort: "rank", reversed: false, matches: [], at: 0,
  // The timeline: how many lanes, the filters it was drawn for, and how to ring a commit on it.
  lanes: FIRST_LANES, view: null, ring: null,
};

/** The dates to show, as times; `to` is exclusive. */
function dateRange() {
  const time = (id, absent) => (byId(id).value ? byId(id).valueAsNumber / 1000 : absent);
  return { from: time("from", -Infinity), to: time("to", Infinity) + DAY };
}

function searchText(commit) {
  const { reasons = [], hunks = [] } = commit.evidence ?? {};
  const { id, name, email, person, subject, repo, ref } = commit;
  return (commit.text ??= [id, name, email, person, subject, repo, ref, ...reasons, ...hunks.map(({ path }) => path)]
    .join("\n").toLowerCase());
}

function applyFilters() {
  const terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const { from, to } = dateRange();
  const [repo, onlySensitive, onlyLearned] = [byId("repo").value, byId("sensitive").checked, byId("learned").checked];
  state.matches = commits.filter((commit) =>
    (state.verdicts.size === 0 || state.verdicts.has(commit.verdict))
    && (state.person === null || samePerson(commit.person, state.person))
    && (!repo || commit.repo === repo)
    && !(onlyLearned && commit.ref)
    && (!onlySensitive || commit.sensitive)
    && commit.time >= from && commit.time < to
    && terms.every((term) => searchText(commit).includes(term)));
  if (state.sort !== "rank") state.matches.sort((a, b) => b[state.sort] - a[state.sort]);
  if (state.reversed) state.matches.reverse();
  showFilters();
  select(0);
  const view = `${state.person} ${from} ${to}`;
  if (view !== state.view) showTimeline();
  state.view = view;
}

function showFilters() {
  for (const tile of byId("verdicts").children) tile.ariaPressed = state.verdicts.has(tile.className);
  for (const sorter of document.querySelectorAll("[data-sort]")) {
    const direction = (state.sort === "rank") !== state.reversed ? "ascending" : "descending";
    sorter.parentNode.ariaSort = sorter.dataset.sort === state.sort ? direction : null;
  }
  byId("person").hidden = state.person === null;
  byId("person").replaceChildren(untrusted(state.person ?? ""), " ✕");
}

/** Clears the filters, and sets those given. */
function showOnly({ person = null, first = null, last = null }) {
  byId("filters").reset();
  state.verdicts.clear();
  state.person = person;
  byId("from").value = day(first);
  byId("to").value = day(last);
  applyFilters();
}

function jumpTo(filters) {
  showOnly(filters);
  focusRow();
}

function reveal(commit) {
  if (!state.matches.includes(commit)) showOnly({});
  select(state.matches.indexOf(commit));
}

function focusRow() {
  byId("commits").querySelector("[aria-selected=true]")?.focus();
}

/** Selects a row of the matches, and shows the page that holds it. */
function select(at) {
  const total = state.matches.length;
  state.at = Math.max(0, Math.min(at, total - 1));
  const start = state.at - (state.at % PAGE_SIZE);
  const shown = state.matches.slice(start, start + PAGE_SIZE);
  byId("commits").tBodies[0].replaceChildren(...shown.map((commit, offset) => commitRow(commit, start + offset)));
  byId("matches").textContent = total ? `${number(start + 1)}–${number(start + shown.length)} of ${number(total)}` : "No commit matches.";
  Object.assign(byId("previous"), { disabled: start === 0, onclick: () => select(start - PAGE_SIZE) });
  Object.assign(byId("next"), { disabled: start + PAGE_SIZE >= total, onclick: () => select(start + PAGE_SIZE) });
  showEvidence(state.matches[state.at]);
  state.ring?.(state.matches[state.at]);
}

function commitRow(commit, at) {
  const facts = commit.isRepository ? [] : [commit.name, repos.length > 1 && commit.repo, commit.id.slice(0, 8), commit.ref];
  const row = element("tr", "",
    element("td", "rank", String(commit.rank + 1)),
    element("td", "", badge(commit.verdict)),
    element("td", "score", scoreText(commit.score)),
    element("td", "", element("div", "clip", untrusted(commit.subject)),
      element("div", "muted clip", commit.sensitive && sensitiveTag(), dotted(facts))),
    element("td", "date", day(commit.time)));
  const onclick = () => {
    choose(at);
    // In a narrow window the evidence is below the table.
    byId("evidence").scrollIntoView({ block: "nearest" });
  };
  return Object.assign(row, { ariaSelected: at === state.at, tabIndex: at === state.at ? 0 : -1, onclick });
}

/** Selects a row for the reader, and puts it in the address so that it can be linked to. */
function choose(at) {
  select(at);
  focusRow();
  history.replaceState(null, "", `#${encodeURIComponent(state.matches[state.at].id)}`);
}

function showTimeline() {
  const chosen = byPerson.get(state.person?.toLowerCase());
  const shown = chosen ? [chosen] : members.slice(0, state.lanes);
  byId("timeline").hidden = shown.length === 0 || commits.length < 2;
  byId("more-lanes").hidden = Boolean(chosen) || members.length <= state.lanes;
  byId("more-lanes").textContent = `More members (${number(members.length - shown.length)})`;
  if (shown.length) state.ring = drawTimeline({ shown, ...dateRange(), onPerson: (person) => jumpTo({ person }), onCommit: reveal });
  state.ring?.(state.matches[state.at]);
}

function showHeader() {
  const real = commits.filter(({ isRepository }) => !isRepository);
  const byVerdict = Map.groupBy(real, ({ verdict }) => verdict);
  const total = (verdict) => byVerdict.get(verdict)?.length ?? 0;
  const [suspects, judged] = [total("suspect"), real.filter(({ score }) => score !== null).length];
  const subject = repos.length > 1 ? count(repos.length, "repository", "repositories") : repos[0];
  const kind = `${report.isAudit ? "Audit" : "Review"}${subject ? ` of ${subject}` : ""}`;
  document.title = `${kind} – softid`;
  byId("kind").textContent = kind;
  // A long history has more suspects than anyone will read, most of them genuine.
  const claim = suspects > 2 * PAGE_SIZE ? "stand out; read from the top" : `${suspects === 1 ? "deserves" : "deserve"} a look`;
  byId("headline").textContent = suspects
    ? `${number(suspects)} of ${count(real.length, "commit")} ${claim}`
    : judged ? `No suspects among ${count(judged, "judged commit")}` : "No commit was judged";
  byId("extent").textContent = [
    byPerson.size > 0 && days(...usualSpan),
    count(members.length, "member"),
    `${count(report.outsiders.length, "person", "people")} outside the team`,
    count(report.episodes.length, "episode"),
  ].filter(Boolean).join(" · ");
  byId("failures").hidden = report.failures === 0;
  byId("failures").textContent = `This report is incomplete: ${count(report.failures, "commit or repository", "commits or repositories")} could not be read in full. See the unsure ones.`;
  byId("scope").append(...report.scope.map((line) => element("li", "", untrusted(line))));
  byId("verdicts").append(...report.verdicts.map((verdict) => button(verdict, () => toggleVerdict(verdict),
    element("span", "", element("strong", "", number(total(verdict))), ` ${verdict}`), element("span", "muted", MEANINGS[verdict]))));
}

function toggleVerdict(verdict) {
  if (!state.verdicts.delete(verdict)) state.verdicts.add(verdict);
  applyFilters();
}

/** Fills a card's table from `items`, a few more at each press of its button. */
function showSummary(id, items, cells) {
  const [body, more] = [byId(id).querySelector("tbody"), byId(id).querySelector(".foot button")];
  const extend = (by) => {
    body.append(...items.slice(body.rows.length, body.rows.length + by).map((item) => element("tr", "", cells(item))));
    more.parentNode.hidden = body.rows.length === items.length;
    more.textContent = `Show more (${number(items.length - body.rows.length)})`;
  };
  byId(id).hidden = items.length === 0;
  more.onclick = () => extend(5 * FIRST_ROWS);
  extend(FIRST_ROWS);
}

function showSummaries() {
  const who = (filters) => element("td", "", button("link", () => jumpTo(filters), untrusted(filters.person)));
  showSummary("episodes", report.episodes, (episode) => [
    who(episode),
    element("td", "date", days(episode.first, episode.last)),
    element("td", "number", `${episode.suspects} of ${number(episode.commits)}`),
    repos.length > 1 && element("td", "",
      episode.repos.length > 1 && element("span", "tag", `${episode.repos.length} at once`), dotted(episode.repos)),
  ]);
  showSummary("outsiders", report.outsiders, ({ person, dates, score, commits: total, sensitive }) => [
    who({ person }),
    element("td", "date", dates && day(dates[1])),
    [scoreText(score), number(total), number(sensitive)].map((text) => element("td", "number", text)),
  ].flat());
}

function listen() {
  const isDark = () => (document.documentElement.style.colorScheme || (systemDark.matches ? "dark" : "light")) === "dark";
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  systemDark.onchange = window.onresize = showTimeline;
  byId("theme").onclick = () => {
    document.documentElement.style.colorScheme = isDark() ? "light" : "dark";
    showTimeline();
  };
  byId("more-lanes").onclick = () => {
    state.lanes += 3 * FIRST_LANES;
    showTimeline();
  };
  Object.assign(byId("filters"), { oninput: applyFilters, onsubmit: (event) => event.preventDefault() });
  byId("clear").onclick = () => showOnly({});
  byId("person").onclick = () => {
    state.person = null;
    applyFilters();
    focusRow();
  };
  for (const sorter of document.querySelectorAll("[data-sort]")) {
    sorter.onclick = () => {
      Object.assign(state, { reversed: state.sort === sorter.dataset.sort && !state.reversed, sort: sorter.dataset.sort });
      applyFilters();
    };
  }
  byId("commits").tBodies[0].onkeydown = onRowKey;
  document.onkeydown = (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  };
  window.onhashchange = followAddress;
}

function onRowKey(event) {
  const steps = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: PAGE_SIZE, PageUp: -PAGE_SIZE, Home: -Infinity, End: Infinity };
  if (event.key === "Enter") byId("evidence").focus();
  if (!(event.key in steps) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  choose(state.at + steps[event.key]);
}

function followAddress() {
  const commit = location.hash.length > 7 && commits.find(({ id }) => id.startsWith(location.hash.slice(1)));
  if (commit) reveal(commit);
}

byId("where").hidden = byId("repo").hidden = repos.length < 2;
for (const repo of repos) byId("repo").append(new Option(repo, repo));
byId("learned").parentNode.hidden = !commits.some(({ ref }) => ref) || commits.every(({ ref }) => ref);
showHeader();
showSummaries();
listen();
applyFilters();
followAddress();
