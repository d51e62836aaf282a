// The lesion list, which becomes the summary when the procedure ends.

import { openLook, openPatient } from "./dialogs.js";
import { $, html, onChange, setText, shape } from "./dom.js";
import { showRefusal } from "./header.js";
import { ask } from "./link.js";
import { WORDS, count, kindOf } from "./words.js";

const rows = new Map(); // kept between drawings, so that typing is never disturbed

const looksOf = ({ entries }) => entries.filter(({ answer, voided }) => answer.look && !voided);

function kindOfLesion(lesion, isOpen) {
  if (looksOf(lesion).length === 0) return null;
  return kindOf({ verdict: lesion.verdict, final: !isOpen });
}

function parsed({ name, value }) {
  const text = value.trim();
  if (!text || name !== "size_mm") return text || null;
  const size = Number(/^(\d*[.,]?\d{1,2})\s*(mm)?$/i.exec(text)?.[1].replace(",", "."));
  if (size > 0 && size <= 200) return size;
  throw new Error("give the size in millimetres, up to 200, such as 4 or 4.5.");
}

async function save(input, procedure, lesion) {
  const typed = input.value;
  try {
    await ask("describe_lesion", { procedure, lesion, [input.name]: parsed(input) });
    if (input.ariaInvalid === "true") showRefusal("");
    input.ariaInvalid = "false";
    if (input.value === typed) delete input.dataset.unsaved;
  } catch (error) {
    input.ariaInvalid = "true";
    showRefusal(`Lesion ${lesion} was not saved: ${error.message}`);
  }
}

function newRow(procedure, lesion) {
  const row = $("#lesion-row").content.firstElementChild.cloneNode(true);
  $("th", row).textContent = lesion;
  row.dataset.lesion = lesion;
  for (const input of row.querySelectorAll("input")) {
    input.oninput = () => (input.dataset.unsaved = "");
    input.onchange = () => save(input, procedure, lesion);
    // Letting go of the field gives the space bar back to the simulated pedal.
    input.onkeydown = ({ key }) => key === "Enter" && input.blur();
  }
  return row;
}

function lookButton(record, lesion, { answer, voided }) {
  const kind = kindOf(answer);
  const what = `${WORDS[kind]}${answer.reason ? `: ${answer.reason.replace("_", " ")}` : ""}`;
  const title = voided ? `${what}. Void: ${voided}` : what;
  const name = voided ? "void" : answer.look ? "" : "failed";
  const button = html("button", { class: name, title, "aria-label": title }, shape(kind));
  button.disabled = Boolean(voided);
  button.onclick = () => openLook(record, lesion.lesion, answer, what);
  return button;
}

function fillRow(row, record, lesion, isOpen) {
  const kind = kindOfLesion(lesion, isOpen);
  const standing = kind
    ? html("span", { class: kind }, shape(kind), ` ${WORDS[kind]}`)
    : html("span", { class: "none" }, isOpen && !lesion.entries.length ? "Next" : "No look");
  const isDoubted = lesion.entries.some((entry) => !entry.patient_confirmed);
  $(".standing", row).replaceChildren(
    standing,
    isDoubted ? html("small", {}, "Patient not confirmed") : "",
  );
  $(".looks", row).replaceChildren(...lesion.entries.map((each) => lookButton(record, lesion, each)));
  for (const input of row.querySelectorAll("input:not([data-unsaved])")) {
    const value = String(lesion.details[input.name] ?? "");
    if (input.value !== value) input.value = value;
  }
}

function totals(record) {
  const kinds = record.lesions.map((lesion) => kindOfLesion(lesion, false));
  const parts = [...Object.entries(WORDS), [null, "no look"]]
    .map(([kind, word]) => [kinds.filter((each) => each === kind).length, word.toLowerCase()])
    .filter(([number]) => number)
    .map(([number, word]) => (word.startsWith("no ") ? `${number} with ${word}` : `${number} ${word}`));
  const entries = record.lesions.flatMap((lesion) => lesion.entries);
  const voided = entries.filter((entry) => entry.voided).length;
  const uncertified = record.lesions.filter(
    (lesion) => lesion.verdict && looksOf(lesion).some(({ answer }) => !answer.certified),
  ).length;
  const started = new Date(record.started).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return [
    `${count(kinds.length, "lesion")}${parts.length ? `: ${parts.join(", ")}` : ""}.`,
    uncertified && `${uncertified} uncertified.`,
    `${count(entries.length, "answer")}${voided ? `, ${voided} void` : ""}.`,
    `Started ${started}.`,
  ].filter(Boolean).join(" ");
}

function placeRows(record, coming) {
  const lesions = [...(record?.lesions ?? [])];
  // Size and place are often called out before the first press.
  if (record && coming && lesions.every(({ lesion }) => lesion !== coming)) {
    lesions.push({ lesion: coming, details: {}, entries: [], verdict: null });
  }
  const keyOf = ({ lesion }) => `${record.started} ${record.procedure} ${lesion}`;
  const wanted = new Set(lesions.map(keyOf));
  for (const [key, row] of rows) {
    if (!wanted.has(key) && rows.delete(key)) row.remove();
  }
  const before = rows.size;
  lesions.sort((a, b) => a.lesion - b.lesion).forEach((lesion, index) => {
    const key = keyOf(lesion);
    if (!rows.has(key)) {
      rows.set(key, newRow(record.procedure, lesion.lesion));
      $("#lesions").insertBefore(rows.get(key), $("#lesions").children[index] ?? null);
    }
    fillRow(rows.get(key), record, lesion, lesion.lesion === coming);
  });
  return rows.size > before;
}

export const drawLesions = onChange((record, coming) => {
  const isSummary = Boolean(record) && coming === null;
  const wasSummary = document.body.classList.contains("is-summary");
  document.body.classList.toggle("is-summary", isSummary);
  const title = isSummary ? `Summary of ${record.patient}, procedure ${record.procedure} (ended)` : "Lesions";
  setText($("#record-title"), title);
  setText($("#totals"), isSummary ? totals(record) : "");
  $("#print").hidden = !isSummary;
  const entries = isSummary ? record.lesions.flatMap((lesion) => lesion.entries) : [];
  $("#confirm-record").hidden = entries.every((entry) => entry.patient_confirmed);
  $("#confirm-record").onclick = () => openPatient(record);

  const hasGrown = placeRows(record, coming);
  if (isSummary && !wasSummary) $("#scroller").scrollTop = 0;
  else if (hasGrown && !isSummary && !$("#lesions input:focus")) {
    $("#scroller").scrollTop = $("#scroller").scrollHeight;
  }
});

$("#print").onclick = () => print();
