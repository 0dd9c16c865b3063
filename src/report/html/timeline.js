// One lane of scores for each member. Canvas, because a lane may hold tens of thousands of dots.

const LANE_MARGIN = 7;
/** The top of a lane is a score of 0.99999: scores crowd towards 1, so height counts their nines. */
const LANE_NINES = 5;

/** The commits that can be drawn, in the order to read them. */
const dated = commits.filter(({ time, score }) => score !== null && isDate(time));
const byPerson = Map.groupBy(dated, ({ person }) => person.toLowerCase());
const members = [...byPerson.values()].filter((own) => own.some(({ isMember }) => isMember));

/** The span of nearly all dates, so that a few absurd ones do not flatten the rest. They sit at its ends. */
const usualSpan = (() => {
  const times = new Float64Array(dated.map(({ time }) => time)).sort();
  const trim = Math.ceil(times.length / 1000);
  const [low, high] = times.length > 50 ? [times[trim], times.at(-1 - trim)] : [times[0], times.at(-1)];
  const near = times.filter((time) => time >= low - (high - low) / 4 && time <= high + (high - low) / 4);
  return [near[0], near.at(-1)];
})();

/**
 * Draws a lane for each of `shown`, between the times `from` and `to`, which may be infinite.
 * Returns a function that rings one commit's dot, which takes no redrawing.
 */
function drawTimeline({ shown, from, to, onPerson, onCommit }) {
  const first = Number.isFinite(from) ? from : usualSpan[0];
  const last = Math.max(first + DAY, Number.isFinite(to) ? to : usualSpan[1]);
  const position = (time) => 0.01 + 0.98 * Math.min(1, Math.max(0, (time - first) / (last - first)));
  const marks = ticks(first, last);
  const lanes = shown.map((all) => lane(all, all.filter(({ time }) => time >= from && time < to), onPerson));
  byId("lanes").replaceChildren(...lanes.map(({ node }) => node));
  byId("axis").replaceChildren(...marks.map(([time, label]) => {
    const mark = element("span", "", label);
    mark.style.left = `${position(time) * 100}%`;
    return mark;
  }));
  const colors = Object.fromEntries(["dot", "suspect", "rule"].map((name) => [name, color(name)]));
  const rings = lanes.map((each) => paintLane(each, { position, marks, colors, onCommit }));
  return (commit) => rings.forEach((ring) => ring(commit));
}

function lane(all, dots, onPerson) {
  const { person } = all[0];
  const suspects = dots.filter(({ verdict }) => verdict === "suspect");
  const summary = `${count(dots.length, "commit")}, ${number(suspects.length)} suspect`;
  const canvas = Object.assign(element("canvas"), { role: "img", ariaLabel: `${person}: ${summary}` });
  const label = button("", () => onPerson(person), element("span", "clip", untrusted(person)), element("span", "muted clip", summary));
  const ring = element("span", "ring");
  return { person, dots, suspects, canvas, ring, node: element("div", "lane", label, element("div", "plot", canvas, ring)) };
}

/** A theme colour as the canvas needs it, with light or dark already chosen. */
function color(name) {
  const probe = byId("lanes");
  probe.style.outlineColor = `var(--${name})`;
  return getComputedStyle(probe).outlineColor;
}

function paintLane({ person, dots, suspects, canvas, ring }, { position, marks, colors, onCommit }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const x = (time) => position(time) * width;
  const y = (score) => height - LANE_MARGIN - (height - 2 * LANE_MARGIN) * Math.min(1, -Math.log10(1 - score) / LANE_NINES);

  pen.fillStyle = colors.rule;
  for (const [time] of marks) pen.fillRect(Math.round(x(time)), 0, 1, height);
  Object.assign(pen, { fillStyle: colors.dot, globalAlpha: dots.length > 1500 ? 0.35 : 0.7 });
  const size = dots.length > 300 ? 2 : 3;
  for (const { time, score } of dots) pen.fillRect(x(time) - size / 2, y(score) - size / 2, size, size);
  Object.assign(pen, { fillStyle: colors.suspect, globalAlpha: 0.13 });
  const shading = new Path2D();
  for (const { person: name, first, last } of report.episodes) {
    const isShown = samePerson(name, person) && suspects.some(({ time }) => time >= first && time <= last);
    if (isShown) shading.rect(x(first) - 4, 0, x(last) - x(first) + 8, height);
  }
  pen.fill(shading);
  pen.globalAlpha = 1;
  const r = suspects.length > 100 ? 2.5 : 4;
  for (const { time, score } of suspects) pen.fill(new Path2D(`M${x(time)} ${y(score) - r}l${r} ${r}l-${r} ${r}l-${r} -${r}z`));

  // Dots are in rank order, so a suspect wins over the dots around it.
  const under = ({ offsetX, offsetY }) => dots.find(({ time, score }) => Math.hypot(x(time) - offsetX, y(score) - offsetY) < 6);
  canvas.onclick = (event) => under(event) && onCommit(under(event));
  canvas.onmousemove = (event) => {
    const commit = under(event);
    canvas.style.cursor = commit ? "pointer" : "";
    canvas.title = commit ? `${day(commit.time)}  ${scoreText(commit.score)}  ${commit.subject}` : "";
  };
  return (commit) => {
    ring.hidden = !dots.includes(commit);
    if (!ring.hidden) Object.assign(ring.style, { left: `${x(commit.time)}px`, top: `${y(commit.score)}px` });
  };
}

/** At most ten round dates between two times, each with its label. */
function ticks(first, last) {
  const span = (last - first) / DAY;
  const marks = [];
  if (span < 75) {
    const step = Math.ceil(span / 8) * DAY;
    for (let time = Math.ceil(first / DAY) * DAY; time <= last; time += step) marks.push([time, day(time)]);
    return marks;
  }
  const months = [1, 2, 3, 6].find((step) => span / 30 / step <= 10) ?? 12 * Math.ceil(span / 3650);
  const year = new Date(first * 1000).getUTCFullYear();
  for (let month = 0, time; (time = Date.UTC(year, month) / 1000) <= last; month += months) {
    if (time >= first) marks.push([time, day(time).slice(0, months < 12 ? -3 : -6)]);
  }
  return marks;
}
