// How old a message is, from the daemon's own stamp, so that a delay anywhere on its way counts.

const ROUNDING_MS = 2;

export class DaemonClock {
  #offsetMs = -Infinity; // our clock minus the daemon's; never more than the truth

  /** The daemon stamped `time` between our `askedMs` and `repliedMs`. */
  learn(askedMs, time, repliedMs) {
    const least = askedMs - Date.parse(time);
    const most = repliedMs - Date.parse(time) + ROUNDING_MS;
    const aClockWasSet = this.#offsetMs > most;
    this.#offsetMs = aClockWasSet ? least : Math.max(this.#offsetMs, least);
  }

  /** Errs towards older, and is infinite until something has been learnt. */
  ageMs(message) {
    // An answer is stamped at its press, and leaves after its last frame.
    const { pressed_ns: pressed, last_frame_ns: lastFrame } = message.timing ?? {};
    const burstMs = lastFrame ? (lastFrame - pressed) / 1e6 : 0;
    return Date.now() - (Date.parse(message.time) + burstMs + this.#offsetMs);
  }
}
