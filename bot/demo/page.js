// Draws the stand-in's messages. All text goes in through textContent, never as markup.
const $ = (id) => document.getElementById(id);
let thread = null;
let drawn = "";

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

async function call(path, body) {
  const headers = { "X-Token": location.hash.slice(1), "X-User": $("user").value };
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function complain(error) {
  $("problem").textContent = error instanceof TypeError ? "The demo has stopped." : error.message;
}

function span(piece) {
  const tag = piece.type === "link" ? "u" : piece.style?.bold ? "b" : piece.style?.code ? "code" : "span";
  return make(tag, "", piece.text);
}

function chart({ title, chart }) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const top = Math.max(...chart.series.flatMap((series) => series.data.map((point) => point.value))) || 1;
  chart.series.forEach(({ data }, index) => {
    const line = svg.appendChild(document.createElementNS(svg.namespaceURI, "polyline"));
    const points = data.map((point, i) => `${5 + (470 * i) / Math.max(1, data.length - 1)},${125 - (120 * point.value) / top}`);
    line.setAttribute("points", points.join(" "));
    line.setAttribute("fill", "none");
    line.setAttribute("stroke", index ? "#c9184f" : "#1264a3");
  });
  return make("div", "", make("div", "text", title), svg);
}

function block(each, message) {
  if (each.type === "context") return make("div", "context", each.elements[0].text);
  if (each.type === "data_visualization") return chart(each);
  if (each.type === "actions") {
    return make("div", "actions", ...each.elements.map(({ text, style }) => {
      const button = make("button", style ?? "", text.text);
      button.onclick = () => call("act", { ts: message.ts, button: text.text }).then(refresh, complain);
      return button;
    }));
  }
  const [part] = each.elements;
  return make(part.type === "rich_text_preformatted" ? "pre" : "div", "text", ...part.elements.map(span));
}

function asTyped(text) {
  return text.replace(/<@\w+>/g, "@firstfive").replace(/<(?:[^|>]*\|)?([^>]*)>/g, "$1")
    .replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
}

function draw(message) {
  const note = new Date(message.ts * 1000).toLocaleTimeString() + (message.only_for ? " · Only visible to you" : "");
  const body = message.blocks?.length ? message.blocks.map((each) => block(each, message)) : [make("div", "text", asTyped(message.text))];
  for (const { title, text } of message.attachments ?? []) body.push(make("div", "attachment", make("b", "", title), make("div", "text", text)));
  if (message.file) body.push(make("details", "", make("summary", "", message.file.name), make("pre", "", message.file.content)));
  return make("div", message.only_for ? "message private" : "message", make("div", "who", message.name, make("small", "", note)), ...body);
}

function enter(ts) {
  thread = ts;
  $("leave").hidden = !ts;
  $("text").focus();
  refresh();
}

async function refresh() {
  const messages = await call("messages").catch(complain);
  const state = JSON.stringify([messages, thread]);
  if (!messages || state === drawn) return;
  drawn = state;
  const list = $("messages");
  const newest = list.dataset.newest;
  list.replaceChildren(...messages.filter((each) => !each.thread_ts).map((parent) => {
    const element = draw(parent);
    if (parent.only_for) return element;
    const reply = make("button", "reply", "Reply in thread");
    reply.onclick = () => { $("text").value = "@firstfive "; enter(parent.ts); };
    element.append(make("div", "replies", ...messages.filter((each) => each.thread_ts === parent.ts).map(draw), reply));
    element.classList.toggle("active", parent.ts === thread);
    element.dataset.ts = parent.ts;
    return element;
  }));
  const last = messages.at(-1);
  list.dataset.newest = last?.ts;
  if (last && last.ts !== newest) (list.querySelector(`[data-ts="${last.thread_ts}"]`) ?? list.lastChild).scrollIntoView({ block: "end" });
}

async function send(text) {
  $("problem").textContent = /@firstfive|^\//.test(text) ? "" : "As in Slack, the bot hears only messages that mention @firstfive.";
  await call("act", { text, thread }).then(refresh, complain);
}

$("composer").onsubmit = (event) => {
  event.preventDefault();
  const text = $("text").value.trim();
  $("text").value = thread ? "@firstfive " : "";
  if (text) send(text);
};
$("leave").onclick = () => enter(null);
$("user").onchange = refresh;
for (const hint of $("hints").children) hint.onclick = () => { enter(null); send(hint.textContent); };
setInterval(refresh, 300);
