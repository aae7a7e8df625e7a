const element = (id) => document.getElementById(id);

function show(image, blob) {
  URL.revokeObjectURL(image.src);
  if (blob) image.src = URL.createObjectURL(blob);
  else image.removeAttribute("src");
}

async function call(method, path, body) {
  const token = element("token").value.trim();
  if (!token) throw new Error("Enter an access token. The server printed one when it first started.");
  const response = await fetch(path, { method, body, headers: { Authorization: `Bearer ${token}` } });
  if (response.status === 413) throw new Error("The images are too large.");
  if (!response.ok) throw new Error((await response.json()).message);
  return response;
}

function subject() {
  if (!element("subject").value.trim()) throw new Error("Enter a subject.");
  return element("subject").value;
}

async function send(path, fields = {}) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  for (const trait of ["face", "iris"]) {
    if (!element(trait).files.length) throw new Error("Choose a face and an eye.");
    form.append(trait, element(trait).files[0]);
  }
  return (await call("POST", path, form)).json();
}

async function showSurrogate(name) {
  const response = await call("GET", `surrogate?${new URLSearchParams({ subject: name })}`);
  show(element("surrogate"), await response.blob());
  element("owner").textContent = name;
}

// Each returns whether it went well, and what to say.
const actions = {
  async enroll() {
    const done = await send("enroll", { subject: subject() });
    await showSurrogate(done.subject);
    return [true, `Enrolled ${done.subject}.`];
  },
  async verify() {
    const name = subject();
    const { match } = await send("verify", { subject: name });
    return [match, match ? `Match: this is ${name}.` : `No match for ${name}.`];
  },
  async identify() {
    const found = await send("identify");
    const skipped = found.not_searched ? ` Not searched, since they hold a secret: ${found.not_searched}.` : "";
    return [found.subject !== null, (found.subject === null ? "Nobody matches." : `Identified ${found.subject}.`) + skipped];
  },
  async renew() {
    const done = await (await call("POST", `renew?${new URLSearchParams({ subject: subject() })}`)).json();
    await showSurrogate(done.subject);
    return [true, `Renewed ${done.subject}. The old surrogate no longer works.`];
  },
};

function say(text, kind = "") {
  Object.assign(element("result"), { textContent: text, className: kind });
}

for (const [name, action] of Object.entries(actions)) {
  element(name).onclick = async () => {
    const buttons = document.querySelectorAll("button");
    buttons.forEach((button) => (button.disabled = true));
    say("Working...");
    const [good, text] = await action().catch((error) => [false, error.message]);
    say(text, good ? "good" : "bad");
    buttons.forEach((button) => (button.disabled = false));
  };
}

for (const zone of document.querySelectorAll(".drop")) {
  const input = zone.querySelector("input");
  input.onchange = () => {
    show(zone.querySelector("img"), input.files[0]);
    say("");
  };
  zone.ondragover = (event) => event.preventDefault();
  zone.ondrop = (event) => {
    event.preventDefault();
    input.files = event.dataTransfer.files;
    input.onchange();
  };
}
element("subject").oninput = () => say("");
