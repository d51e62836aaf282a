// Which answer, if any, is the current one. Every rule against a stale verdict is here.

const PROMPT_MS = 100; // too soon for a foot to have pressed again
const FRAMELESS_MS = 6000; // a failure without frames is stamped before the devices time out

function supersedes(status, answer, first) {
  return (
    status.state === "measuring" ||
    status.boot !== answer.boot ||
    status.procedure !== answer.procedure ||
    status.seq > (answer.seq ?? Infinity) ||
    status.presses !== first.presses ||
    status.next_lesions !== first.next_lesions ||
    (status.state === "needs_calibration" && (answer.lesion !== null || first.state === "fault")) ||
    (!answer.final && answer.lesion !== null && status.lesion !== answer.lesion)
  );
}

export class Current {
  #held = null;

  /** `askStatus` asks the daemon itself; `onShown` is told when an answer becomes current. */
  constructor(clock, askStatus, onShown) {
    Object.assign(this, { clock, askStatus, onShown });
  }

  get answer() {
    return this.#held?.stands === "shown" ? this.#held.answer : null;
  }

  get spectrum() {
    return this.answer && this.#held.spectrum;
  }

  get cameLate() {
    return this.#held?.stands === "late";
  }

  get isChecking() {
    return this.#held?.stands === "checking";
  }

  clear() {
    this.#held = null;
  }

  async answered(answer, patience) {
    const held = { answer, stands: "checking", since: performance.now(), spectrum: null };
    this.#held = held;
    if (this.clock.ageMs(answer) > PROMPT_MS) {
      // News of a later press may be held up behind it.
      const status = await this.askStatus();
      if (this.#held !== held) return;
      const allowedMs = patience.late_ms + (answer.timing.last_frame_ns ? 0 : FRAMELESS_MS);
      const isOver = !status || supersedes(status, answer, held.first ?? status);
      if (isOver || this.clock.ageMs(answer) > allowedMs) {
        held.stands = "late";
        return;
      }
    }
    held.stands = "shown";
    this.onShown(answer);
  }

  statusCame(status) {
    const held = this.#held;
    if (!held) return;
    // The status that counts a press may follow that press's own answer.
    held.first ??= status;
    if (supersedes(status, held.answer, held.first)) this.clear();
  }

  spectrumCame(spectrum) {
    if (this.#held?.answer.seq === spectrum.seq) this.#held.spectrum = spectrum;
  }

  corrected({ kind, seqs, procedure, lesion, to_procedure: toProcedure, to_lesion: toLesion }) {
    const answer = this.#held?.answer;
    if (!answer || !["void", "move"].includes(kind)) return;
    // A verdict pools its lesion's looks, so taking one away or adding one undoes it.
    const isIts = (inProcedure, number) => inProcedure === answer.procedure && number === answer.lesion;
    if (seqs.includes(answer.seq) || isIts(procedure, lesion) || isIts(toProcedure, toLesion)) {
      this.clear();
    }
  }

  expire(holdMs) {
    const held = this.#held;
    if (!held || this.isChecking) return;
    // Our own count stops in a suspend, and the wall clock can be set back: ask both.
    const ageMs = Math.max(performance.now() - held.since, this.clock.ageMs(held.answer));
    if (ageMs > holdMs) this.clear();
  }
}
