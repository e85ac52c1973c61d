// Starts the panels, and keeps the tables current while the page is in view.

import { call } from "./api.js";
import { capitalized, setText } from "./dom.js";
import { setUpEnrollment } from "./enroll.js";
import { showDecisions, showSpeakers } from "./tables.js";
import { setUpVerification } from "./verify.js";

const REFRESH_MS = 2000;
const find = document.querySelector("input[type=search]");
let latest = 0;
let timer;

function showDaemon(text, tone, notice) {
  const badge = document.querySelector("#daemon");
  badge.className = `badge ${tone}`;
  setText(badge, text);
  const banner = document.querySelector("#notice");
  banner.className = tone === "ok" ? "warning" : tone;
  setText(banner, capitalized(notice ?? ""));
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const overview = await call("GET", "overview", { find: find.value }).catch((error) => ({
    error,
  }));
  if (turn !== latest) return;
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);

  const { error, health, speakers, decisions } = overview;
  if (error) return showDaemon("Not connected", "error", error.message);
  showDaemon(`Connected · ${health.preset} preset`, "ok", health.notice);
  showSpeakers(speakers, health.speakers, find.value, refresh);
  showDecisions(decisions);
}

setUpEnrollment(refresh);
setUpVerification(refresh);
find.oninput = document.onvisibilitychange = refresh;
refresh();
