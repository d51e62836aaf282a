// Corrections and confirmations. A correction names its procedure: another may have begun meanwhile.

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
    const button = $("button", form);
    button.disabled = true; // or a double click would do it twice
    send(form.elements)
      .then(
        () => dialog.close(),
        (error) => ($(".error", dialog).textContent = error.message),
      )
      .finally(() => (button.disabled = false));
  };
}

export function openPatient({ procedure, patient }) {
  $("#patient-dialog input").defaultValue = patient;
  onSubmit($("#patient-dialog form"), (fields) =>
    ask("confirm_patient", { procedure, patient: fields.patient.value }),
  );
  open($("#patient-dialog"));
}

/** After a pause, a typed code starts a procedure. It must not rename the last patient's lesions. */
export function openPause({ procedure, patient }) {
  $("#pause-dialog h2").textContent = `Is this still ${patient}?`;
  $("#same-patient p").textContent = `The lesions in the list stay with ${patient} either way.`;
  onSubmit($("#same-patient"), () => ask("confirm_patient", { procedure }));
  onSubmit($("#other-patient"), (fields) => ask("start_procedure", { patient: fields.patient.value }));
  open($("#pause-dialog"));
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
