// Requests to the server. An error has the reply's status, or 0 if there was no reply.

export async function call(path, body, method = "PUT") {
  // Another folder may be served at this address by now, and must not get this tab's marks.
  const headers = { "X-Folder": document.body.dataset.folder };
  const sending = { method, headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response;
  try {
    response = await fetch(`api/${path}`, body ? sending : { headers });
    if (response.ok) return await response.blob();
  } catch {
    throw Object.assign(new Error("The server does not answer. Is regionmetric paint still running?"), { status: 0 });
  }
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const ask = async (...request) => JSON.parse(await (await call(...request)).text());

// Whether the same request may succeed later.
export const passing = ({ status }) => status === 0 || status >= 500;

export const pause = (ms = 1000) => new Promise((done) => setTimeout(done, ms));

export async function download(path, name) {
  const href = URL.createObjectURL(await call(path));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
