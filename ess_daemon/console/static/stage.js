// The stage: one answer or state, large.

import { $, setText } from "./dom.js";
import { WORDS, kindOf } from "./words.js";

const LOST = {
  daemon: "The daemon is not answering. Check the cart's computer.",
  server: "The console's server is not answering. Restart it if this stays.",
};
const GRACE_MS = 150; // a page that runs says what it has lost before its lease ends

function answerFace(answer) {
  const kind = kindOf(answer);
  const place = [answer.lesion && `Lesion ${answer.lesion}`, answer.look && `Look ${answer.look}`];
  return {
    name: kind,
    shape: kind,
    word: WORDS[kind],
    where: place.filter(Boolean).join(" · "),
    advice: answer.advice,
    offers: answer.reason === "not_calibrated" ? ["calibrate"] : [],
  };
}

function startFace({ procedure, calibration_problem: problem }) {
  if (procedure === null) {
    const detail = "A study code, never a name.";
    const offers = ["start", "open-alignment"];
    return { name: "patient", step: 0, word: "Enter the patient code", detail, problem, offers };
  }
  const advice = "Then press the pedal, or Calibrate.";
  const offers = ["calibrate", "open-alignment"];
  return { name: "calibrate", step: 1, word: "Put the probe on Spectralon", advice, problem, offers };
}

export function faceOf({ connection, status, answer, cameLate, isChecking }) {
  if (connection === "connecting") return { name: "connecting", word: "Connecting" };
  if (connection !== "live") {
    const detail = "No answer can be shown. This page reconnects by itself.";
    return { name: "lost", shape: "lost", word: "No connection", advice: LOST[connection], detail };
  }
  if (answer) return answerFace(answer);
  if (status.state === "fault") {
    const detail = "The cart tries again by itself, and says when it is ready.";
    return { name: "fault", shape: "fault", word: "Fault", advice: status.fault, detail };
  }
  if (status.state === "starting") {
    return { name: "connecting", word: "Starting", advice: "The cart is testing its devices." };
  }
  const isCalibrated = status.calibration_expires_s !== null;
  if (!isCalibrated && status.state === "measuring") {
    return { name: "measuring", step: 2, word: "Calibrating", advice: "Hold the probe still." };
  }
  if (!isCalibrated) return startFace(status);
  const where = `Lesion ${status.lesion} · Look ${status.looks + 1}`;
  if (status.state === "measuring" || isChecking) {
    return { name: "measuring", word: "Measuring", where, advice: "Hold the probe still." };
  }
  if (cameLate) {
    return { name: "late", word: "An answer came late", advice: "Check the lesion list." };
  }
  const which = status.looks ? "another spot on the same polyp" : "the polyp";
  const advice = `Touch ${which} and press the pedal.`;
  return { name: "ready", word: "Ready", where: `Next: ${where}`, advice };
}

let drawn = "";

export function drawStage(face) {
  if (drawn === JSON.stringify(face)) return;
  drawn = JSON.stringify(face);
  const isNew = document.body.dataset.face !== face.name;
  document.body.dataset.face = face.name;
  document.body.classList.toggle("is-answer", face.name in WORDS);
  setText($("#word"), face.word);
  setText($("#where"), face.where ?? "");
  setText($("#advice"), face.advice ?? "");
  setText($("#detail"), face.problem ?? face.detail ?? "");
  $("#detail").classList.toggle("problem", Boolean(face.problem));
  $("#shape").toggleAttribute("hidden", !face.shape);
  if (face.shape) $("#shape use").setAttribute("href", `#shape-${face.shape}`);

  $("#steps").hidden = face.step === undefined;
  [...$("#steps").children].forEach((step, index) => {
    step.ariaCurrent = index === face.step ? "step" : "false";
  });
  $("#guide").hidden = !face.offers?.length;
  for (const control of $("#guide").children) control.hidden = !face.offers?.includes(control.id);
  if (isNew && face.name === "patient" && !$("input:focus")) $("#start input").focus();
}

/**
 * An answer and its evidence are shown on a lease. The browser's compositor ends it, and that runs
 * on when this script hangs. It does not always do so for an animation that is waiting out a delay.
 */
let leases = [];
export function renewLease(leftMs) {
  for (const lease of leases) lease.cancel();
  const timing = { duration: Math.max(leftMs, 0) + GRACE_MS, easing: "step-end", fill: "forwards" };
  const leased = leftMs === null ? [] : [$("#face"), $("#evidence")];
  leases = leased.map((part) => part.animate({ opacity: [1, 0] }, timing));
}
