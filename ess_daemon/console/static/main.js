// Joins the daemon's messages to the parts of the page.

import { allowAlignment } from "./alignment.js";
import { drawBench } from "./bench.js";
import { connectControls } from "./controls.js";
import { Current } from "./current.js";
import { closeDialogs } from "./dialogs.js";
import { $, onChange } from "./dom.js";
import { drawEvidence } from "./evidence.js";
import { Fetched } from "./fetched.js";
import { drawHeader } from "./header.js";
import { drawLesions } from "./lesions.js";
import { connect, on } from "./link.js";
import { askStatus, clock, connection, leaseMs } from "./liveness.js";
import { drawOpinion } from "./opinion.js";
import { announce, play } from "./sound.js";
import { drawStage, faceOf, renewLease } from "./stage.js";
import { kindOf } from "./words.js";

const TICK_MS = 100;

let patience = { silence_ms: 2000 }; // until the server's hello
let status = null;
let opinion = null;
const current = new Current(clock, askStatus, (answer) => {
  paintVerdictFirst();
  draw();
  if (current.answer) play(kindOf(answer));
});
const model = new Fetched("model", draw);
const record = new Fetched("record", draw);

let lastFace = "connecting";
function soundChange({ name }) {
  const isTrouble = (face) => ["lost", "fault", "late"].includes(face);
  if (isTrouble(name) && !isTrouble(lastFace)) play("trouble");
  if (name === "ready" && lastFace === "fault") play("ready");
  lastFace = name;
}

const keepLease = onChange((answer) => renewLease(answer && leaseMs(patience.silence_ms)));
const resetForNext = onChange(() => {
  closeDialogs();
  $("#start").reset();
});

function drawPanels() {
  if (!status) return;
  const knownModel = status.model && status.model === model.value?.model ? model.value : null;
  drawEvidence({ model: knownModel, answer: current.answer, spectrum: current.spectrum });
  if (leaseMs(patience.silence_ms) > 0 && status.state !== "measuring") {
    model.follow(status.boot);
    record.follow(status.boot, status.procedure, status.seq, status.correction);
  }
  // The last patient's lesions must not stand under the next one's code.
  if (![null, record.value?.procedure].includes(status.procedure)) drawLesions(null, null);
  else if (!record.isBehind) drawLesions(record.value, status.lesion);
}

let panelsWait = false;
/** Holds the plots and the list back for a frame, so that nothing delays the verdict's paint. */
function paintVerdictFirst() {
  panelsWait = true;
  const release = () => {
    panelsWait = false;
    draw();
  };
  requestAnimationFrame(() => setTimeout(release));
}

function draw() {
  const state = connection(patience.silence_ms);
  if (state !== "live") current.clear();
  current.expire(patience.hold_ms);
  const { answer, cameLate, isChecking } = current;
  const view = { connection: state, status, answer, cameLate, isChecking };
  const face = faceOf(view);
  resetForNext(status?.procedure, status?.patient_unconfirmed);
  drawStage(face);
  drawOpinion(opinion, answer, status);
  keepLease(answer, status);
  drawHeader(view, face);
  drawBench(status);
  soundChange(face);
  allowAlignment(face.name === "patient" || face.name === "calibrate");
  if (!(answer && panelsWait)) drawPanels();
}

on("hello", (given) => (patience = given));
on("status", (latest) => {
  if (clock.ageMs(latest) < patience.late_ms) announce(status, latest);
  status = latest;
  current.statusCame(latest);
});
for (const topic of ["verdict", "recorded"]) {
  on(topic, (answer) => current.answered(answer, patience));
}
on("spectrum", (spectrum) => current.spectrumCame(spectrum));
on("opinion", (latest) => {
  // An earlier lesion's opinion can be withdrawn while this one's is on show.
  if (latest.finding || latest.seq === opinion?.seq) opinion = latest;
});
on("correction", (correction) => current.corrected(correction));
on("calibration", (calibration) => {
  current.clear();
  if (clock.ageMs(calibration) < patience.late_ms) play("ready");
});
on("any", draw);
on("closed", draw);
document.addEventListener("visibilitychange", draw);
setInterval(draw, TICK_MS);

connectControls(() => status);
connect();
