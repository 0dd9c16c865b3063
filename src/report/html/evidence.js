// The evidence for one commit: reasons, habits, diff and signals.

/** A habit with more values than this, such as the hour, is drawn as a histogram. */
const MAX_METERS = 6;

function showEvidence(commit) {
  const panel = byId("evidence");
  panel.scrollTop = 0;
  panel.replaceChildren(...(commit ? evidenceParts(commit) : [element("p", "muted", "No commit to show.")]));
}

function evidenceParts(commit) {
  const { reasons = [], signals = [], hunks = [], detail } = commit.evidence ?? {};
  const { habits = [], resembles = [], diff = [], omitted_lines: omitted = 0 } = detail ?? {};
  const part = (title, items, wrap) => items.length > 0 && element("div", "", element("h3", "", title), wrap(items));
  const list = (item) => (items) => element("ul", "", items.map((each) => element("li", "", item(each))));
  const strongest = Math.max(1, ...signals.map(([, value]) => value));
  const measures = [
    part("Signals", signals.toSorted((a, b) => b[1] - a[1]), (items) =>
      items.map(([name, value]) => meter(name, value / strongest, value.toFixed(1)))),
    part("Reads like", resembles, (items) => items.map(({ name, share }) => meter(name, share, percent(share)))),
  ];
  return [
    evidenceHeading(commit),
    part("Why", reasons, list(untrusted)),
    part("This commit beside the author’s habits", habits, (items) =>
      element("div", "charts", items.toSorted((a, b) => b.unusual - a.unusual).map(habitChart))),
    part("Where to read", hunks, list(place)),
    part("Diff (! marks a foreign line)", diff, (items) => [
      ...items.map(excerpt),
      omitted > 0 && element("p", "muted", `${count(omitted, "more changed line")} not shown.`),
    ]),
    measures.some(Boolean) && element("div", "pair", measures),
    !detail && !commit.isRepository && element("p", "muted", "For the diff and habits, run ",
      element("code", "", `softid explain ${commit.id.slice(0, 12)}`), "."),
  ].filter(Boolean);
}

function evidenceHeading(commit) {
  const link = commit.link && Object.assign(element("a", "", "Open on the forge ↗"), {
    href: commit.link.replace("{commit}", commit.id),
    target: "_blank",
    rel: "noopener noreferrer",
  });
  const [authored, committed] = [day(commit.evidence?.authored ?? commit.time), day(commit.time)];
  const dates = authored === committed ? committed : `${authored}, committed ${committed}`;
  const facts = [`as ${commit.name} <${commit.email}>`, dates, repos.length > 1 && commit.repo, commit.ref];
  return element("div", "",
    element("div", "status", badge(commit.verdict), element("strong", "", scoreText(commit.score)),
      !commit.isRepository && element("code", "", commit.id.slice(0, 12)), link),
    element("h2", "", untrusted(commit.subject)),
    !commit.isRepository && element("p", "muted", dotted(facts)));
}

/** The facts that are present, with dots between them. */
const dotted = (facts) => facts.filter(Boolean).flatMap((fact, at) => [at > 0 && " · ", untrusted(fact)]);
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);

function filled(side, fraction) {
  const fill = element("i");
  fill.style[side] = `${Math.min(1, Math.max(0, fraction)) * 100}%`;
  return fill;
}

function meter(label, fraction, value, isOwn) {
  const row = element("div", isOwn ? "meter own" : "meter", element("span", "clip", untrusted(label)),
    element("span", "track", filled("width", fraction)), element("span", "", value));
  return Object.assign(row, { title: label });
}

function habitChart({ name, value, usual, unusual }) {
  const values = usual.some(([label]) => label === value) ? usual : [...usual, [value, 0]];
  const chart = usual.length > MAX_METERS
    ? histogram(values, value)
    : values.map(([label, share]) => meter(label, share, percent(share), label === value));
  const caption = [untrusted(name), ": ", element("strong", "", untrusted(value)), unusual && " (unusual)"];
  return element("figure", unusual ? "habit unusual" : "habit", element("figcaption", "", caption), chart);
}

function histogram(values, own) {
  const tallest = Math.max(...values.map(([, share]) => share)) || 1;
  const describe = ([label, share]) => `${label}: ${percent(share)}`;
  const columns = element("div", "columns", values.map(([label, share]) =>
    Object.assign(element("span", label === own ? "own" : "", filled("height", share / tallest)), {
      title: describe([label, share]),
    })));
  Object.assign(columns, { role: "img", ariaLabel: values.map(describe).join(", ") });
  return [columns, element("div", "ends", untrusted(values[0][0]), untrusted(values.at(-1)[0]))];
}

function place({ path, line, lines, score, sensitive }) {
  const range = lines > 1 ? `:${line}–${line + lines - 1}` : lines === 1 ? `:${line}` : "";
  return [element("code", "", untrusted(path), range), sensitive && sensitiveTag(), element("span", "muted", score.toFixed(2))];
}

function excerpt({ path, line, lines, note }) {
  const signs = { removed: "−", added: "+", foreign: "!" };
  let next = line;
  return element("div", "excerpt",
    element("p", "", untrusted(path), note && element("span", "muted", untrusted(note))),
    lines.map(({ mark, text }) => element("div", `line ${mark}`,
      element("span", "", mark !== "removed" && String(next++)), element("span", "", signs[mark]), untrusted(text))));
}
