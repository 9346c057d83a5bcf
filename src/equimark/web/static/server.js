// Requests to the app's own routes. A failure is an Error whose message can be shown as it is.

export const ROOT = "/_app";
const OFFLINE = "Equimark isn’t answering. Start it again, then reload this page. Your saved work is safe.";

function failure(status, text) {
  let message = `Equimark answered with the error ${status}.`;
  try {
    message = JSON.parse(text).detail;
  } catch {}
  return Object.assign(new Error(message), { status });
}

async function send(method, path, body, extra = {}) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(ROOT + path, { method, ...json, ...extra }).catch(() => {
    throw new Error(OFFLINE);
  });
  if (!response.ok) throw failure(response.status, await response.text());
  return response;
}

export const ask = async (...request) => (await send(...request)).json();

/** `files` holds pairs of a path and a File. Only XMLHttpRequest reports how much has been sent. */
export function upload(path, files, onprogress) {
  const form = new FormData();
  for (const [name, file] of files) form.append("files", file, name);
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", ROOT + path);
    request.upload.onprogress = (event) => onprogress(event.loaded / event.total);
    request.onload = () => (request.status === 200 ? resolve() : reject(failure(request.status, request.responseText)));
    request.onerror = () =>
      reject(new Error("The file couldn’t be sent. Check that it can be opened, and that Equimark is running."));
    request.send(form);
  });
}

export async function download(path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send("GET", path)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
