// The tables of speakers and of recent decisions.

import { call } from "./api.js";
import { confirmed, element, say, setText } from "./dom.js";
import { OUTCOMES } from "./verify.js";

const speakersSection = document.querySelector("#speakers");
const decisionsSection = document.querySelector("#decisions");

const STANDINGS = {
  ok: ["Ready", "ok"],
  worth_reenrolling: ["Worth re-enrolling", "warning"],
  reenroll_needed: ["Must re-enroll", "error"],
  model_needed: ["Model missing", "error"],
  damaged: ["Damaged", "error"],
};

const date = (seconds) => new Date(seconds * 1000).toLocaleDateString([], { dateStyle: "medium" });
const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString();
const when = (seconds) =>
  date(seconds) === date(Date.now() / 1000)
    ? clock(seconds)
    : `${date(seconds)}, ${clock(seconds)}`;
const badge = (text, tone) => element("span", { className: `badge ${tone}` }, text);
const hint = (text) => element("span", { className: "hint" }, text);
const isolated = (text) => element("bdi", {}, text);
const row = (...cells) =>
  element("tr", {}, ...cells.map((cell) => element("td", {}, ...[cell].flat())));

// Rows that have not changed stay in place, so that a refresh keeps the focus and the selection.
function showRows(section, rows, footnote) {
  const body = section.querySelector("tbody");
  const shown = new Map([...body.rows].map((old) => [old.outerHTML, old]));
  const wanted = rows.map((fresh) => shown.get(fresh.outerHTML) ?? fresh);
  const hadFocus = body.contains(document.activeElement);
  for (const old of [...body.rows]) if (!wanted.includes(old)) old.remove();
  wanted.forEach(
    (next, index) => body.rows[index] === next || body.insertBefore(next, body.rows[index] ?? null),
  );
  if (hadFocus && !body.contains(document.activeElement)) section.querySelector(".scroll").focus();
  setText(section.querySelector(".footnote"), footnote);
}

function speakerRow(speaker, onChange) {
  const { name, failures } = speaker;
  const action = (label, done, agreed) => {
    const onclick = async () => {
      if (!(await agreed())) return;
      await call("POST", label.toLowerCase(), { name }).then(
        () => say(speakersSection, `${name} was ${done}.`),
        (error) => say(speakersSection, error.message, "error"),
      );
      onChange();
    };
    return element("button", { onclick, ariaLabel: `${label} ${name}` }, label);
  };
  const sure = () =>
    confirmed(`Delete ${name}?`, "The voiceprint is erased. This cannot be undone.", "Delete");

  const locked = speaker.locked_until > Date.now() / 1000;
  const status = locked
    ? [badge("Locked", "error"), hint(`until ${when(speaker.locked_until)}`)]
    : [
        badge(...(STANDINGS[speaker.standing] ?? [speaker.standing])),
        hint(failures ? `${failures} failed in a row` : ""),
      ];
  return row(
    [
      isolated(name),
      Object.assign(hint(`Kept until ${date(speaker.expires_at)}`), {
        title: `Consent: ${speaker.consent}`,
      }),
    ],
    status,
    [locked ? action("Unlock", "unlocked", () => true) : "", action("Delete", "deleted", sure)],
  );
}

export function showSpeakers(speakers, total, find, onChange) {
  const folded = (text) => text.trim().normalize().toLowerCase();
  const found = speakers.filter(({ name }) => folded(name).includes(folded(find)));
  let footnote = found.length ? "" : "No speaker has that name.";
  if (!total) footnote = "Nobody is enrolled yet.";
  if (total > speakers.length)
    footnote = "Not everyone is listed. Type a full name to find anyone else.";
  showRows(
    speakersSection,
    found.map((speaker) => speakerRow(speaker, onChange)),
    footnote,
  );
  setText(speakersSection.querySelector(".count"), total.toLocaleString());

  const options = element(
    "datalist",
    { id: "names" },
    ...speakers.map(({ name }) => new Option("", name)),
  );
  const names = document.querySelector("#names");
  if (!names.isEqualNode(options)) names.replaceWith(options);
}

export function showDecisions(decisions) {
  const rows = decisions.map((decision) => {
    const made = row(
      when(decision.time),
      [
        isolated(decision.name ?? "Nobody"),
        hint(decision.kind === "identify" ? "identification" : ""),
      ],
      badge(OUTCOMES[decision.outcome], decision.outcome),
      decision.reason.replaceAll("_", " "),
      isolated(decision.source),
    );
    return Object.assign(made, { title: `Decision ${decision.number}` });
  });
  showRows(decisionsSection, rows.reverse(), rows.length ? "" : "No decisions yet.");
}
