// The WebSocket to the console's server: messages in, commands out.

const RETRY_MS = 500;
const MAX_WAITING = 32;

const events = new EventTarget();
const waiting = new Map();
let socket = null;
let lastId = 0;

/** Besides the daemon's topics there are `hello`, `quiet`, `closed`, and `any` for all. */
export function on(topic, handle) {
  events.addEventListener(topic, (event) => handle(event.detail));
}

function emit(topic, detail) {
  events.dispatchEvent(new CustomEvent(topic, { detail }));
}

/** Rejects with an error whose message is fit to show. Nothing is kept to be sent later. */
export function ask(cmd, given = {}) {
  return new Promise((resolve, reject) => {
    if (socket?.readyState !== WebSocket.OPEN || waiting.size >= MAX_WAITING) {
      throw new Error("The console's server is not answering, so this was not done.");
    }
    waiting.set(++lastId, { resolve, reject });
    socket.send(JSON.stringify({ id: lastId, cmd, arguments: given }));
  });
}

on("reply", ({ id, result, error, code }) => {
  const { resolve, reject } = waiting.get(id);
  waiting.delete(id);
  if (error) reject(Object.assign(new Error(error), { code }));
  else resolve(result);
});

export function connect() {
  const token = new URLSearchParams(location.search).get("token");
  socket = new WebSocket(`ws://${location.host}/socket`, ["ess", token]);
  socket.onmessage = ({ data }) => {
    const { topic, body } = JSON.parse(data);
    emit(topic, body);
    emit("any");
  };
  socket.onclose = () => {
    const error = new Error("The connection was lost. Check whether this was done.");
    for (const { reject } of waiting.values()) reject(error);
    waiting.clear();
    emit("closed");
    setTimeout(connect, RETRY_MS);
  };
}
