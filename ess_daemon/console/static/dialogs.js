// Corrections and confirmations. Each names its procedure, in case another has begun meanwhile.

import { $, html } from "./dom.js";
import { ask } from "./link.js";

function open(dialog) {
  for (const form of dialog.querySelectorAll("form")) form.reset();
  $(".error", dialog).textContent = "";
  dialog.showModal();
}

function onSubmit(form, send) {
  const dialog = form.closest("dialog");
  form.onsubmit = (event) => {
    event.preventDefault();
    send(form.elements).then(
      () => dialog.close(),
      (error) => ($(".error", dialog).textContent = error.message),
    );
  };
}

export function openPatient({ procedure, patient }) {
  $("#patient-dialog input").defaultValue = patient;
  onSubmit($("#patient-dialog form"), (fields) =>
    ask("confirm_patient", { procedure, patient: fields.patient.value }),
  );
  open($("#patient-dialog"));
}

export function openEnd() {
  onSubmit($("#end-dialog form"), () => ask("end_procedure"));
  open($("#end-dialog"));
}

export function openLook({ procedure, lesions }, lesion, { seq, look, time }, what) {
  const dialog = $("#look-dialog");
  $("h2", dialog).textContent = `Lesion ${lesion}, ${look ? `look ${look}` : "failed measurement"}`;
  $(".about", dialog).textContent = `${what}. Answer ${seq}, at ${new Date(time).toLocaleTimeString()}.`;
  const others = lesions.map((each) => each.lesion).filter((number) => number !== lesion);
  $("select", dialog).replaceChildren(
    html("option", { value: "" }, "a new lesion"),
    ...others.map((number) => html("option", { value: number }, `lesion ${number}`)),
  );
  onSubmit($("#void"), (fields) => ask("void", { procedure, seq, reason: fields.reason.value }));
  onSubmit($("#move"), (fields) =>
    ask("move_look", { procedure, seq, to_lesion: Number(fields.lesion.value) || null }),
  );
  open(dialog);
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
}

for (const button of document.querySelectorAll("dialog .close")) button.onclick = closeDialogs;
