// Requests to the app's own routes. A failure is an Error whose message can be shown as it is.

export const ROOT = "/_app";
const OFFLINE = "Equimark isn’t answering. Start it again, then reload this page. Your saved work is safe.";

let signIn = null;
let lastChange = Promise.resolve();

/** After this, a request that is refused for want of the token waits for `action`, and is sent again. */
export const whenSignedOut = (action) => (signIn = action);

function failure(status, text) {
  let answer = { detail: `Equimark answered with the error ${status}.` };
  try {
    answer = JSON.parse(text);
  } catch {}
  return Object.assign(new Error(answer.detail), { status, answer });
}

async function signedIn(request) {
  for (;;) {
    try {
      return await request();
    } catch (error) {
      if (error.status !== 401 || !signIn) throw error;
      await signIn();
    }
  }
}

export async function sendOnce(method, path, body, extra = {}) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(ROOT + path, { method, ...json, ...extra }).catch(() => {
    throw new Error(OFFLINE);
  });
  if (!response.ok) throw failure(response.status, await response.text());
  return response;
}

const send = (...request) => signedIn(() => sendOnce(...request));
export const ask = async (...request) => (await send(...request)).json();

/** Run a change once those before it have ended, so that quick ones reach the server in the order they were made. */
export function inOrder(change) {
  const done = lastChange.then(change);
  lastChange = done.catch(() => {});
  return done;
}

/** What `read` gives once it has seen every change of `inOrder`. It is run again if one is made meanwhile. */
export async function afterChanges(read) {
  for (;;) {
    const seen = lastChange;
    await seen;
    const value = await read();
    if (seen === lastChange) return value;
  }
}

/** `files` holds pairs of a path and a File. Only XMLHttpRequest reports how much has been sent. */
export function upload(path, files, onprogress) {
  const form = new FormData();
  for (const [name, file] of files) form.append("files", file, name);
  const post = (resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", ROOT + path);
    request.upload.onprogress = (event) => onprogress(event.loaded / event.total);
    request.onload = () => (request.status === 200 ? resolve() : reject(failure(request.status, request.responseText)));
    request.onerror = () =>
      reject(new Error("The file couldn’t be sent. Check that it can be opened, and that Equimark is running."));
    request.send(form);
  };
  return signedIn(() => new Promise(post));
}

/** The server says whether the file is out of date, since the page may be so too. */
export async function download(path, name) {
  await lastChange;
  const [link, response] = [document.createElement("a"), await send("GET", path)];
  link.href = URL.createObjectURL(await response.blob());
  link.download = response.headers.has("equimark-out-of-date") ? name.replace(/\.\w+$/, " (out of date)$&") : name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
