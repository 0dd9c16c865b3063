"use strict";
// The report's data, and the helpers that turn it into elements. Nothing here parses text as HTML.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const DAY = 86400;

const commits = report.rows.map(([id, verdict, score, time, author, origin, subject, sensitive, evidence], rank) => {
  const [name, email, person, isMember] = report.authors[author];
  const [repo, link, ref] = report.origins[origin];
  return {
    rank, id, score, time, name, email, person, isMember, repo, link, ref, sensitive, evidence,
    verdict: report.verdicts[verdict],
    isRepository: /^0+$/.test(id),
    subject: /^0+$/.test(id) ? `${repo} could not be read` : subject,
  };
});
const repos = [...new Set(report.origins.map(([repo]) => repo).filter(Boolean))].sort();

/** An element with a class and children; strings become text, and absent children are left out. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

/** Text from a commit: isolated from its neighbours, with spelled-out characters highlighted. */
function untrusted(text) {
  const parts = text.split(/((?:\\u\{[0-9a-f]+\})+|\[\d+ (?:blanks|more characters)\])/);
  return element("bdi", "", parts.map((part, at) => (at % 2 ? element("span", "escaped", part) : part)));
}

function button(className, onClick, ...children) {
  return Object.assign(element("button", className, ...children), { type: "button", onclick: onClick });
}

const number = (value) => value.toLocaleString("en-US");
const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
const badge = (verdict) => element("span", `badge ${verdict}`, verdict);
const sensitiveTag = () =>
  Object.assign(element("span", "tag", "sensitive"), { title: "The file runs by itself or decides what ships" });
const samePerson = (a, b) => a.toLowerCase() === b.toLowerCase();

/** Rounded down, as in the text format. */
function scoreText(score) {
  const places = score >= 0.9999 ? 6 : 4;
  return score === null ? "–" : (Math.floor(score * 10 ** places + 1e-9) / 10 ** places).toFixed(places);
}

/** A commit may claim any time at all, including one that no calendar holds. */
const isDate = (time) => time !== null && Math.abs(time) < 8e12;
const day = (time) => (isDate(time) ? new Date(time * 1000).toISOString().split("T")[0] : "");
const days = (first, last) => (day(first) === day(last) ? day(first) : `${day(first)} to ${day(last)}`);
