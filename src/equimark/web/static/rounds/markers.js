// The markers and their links.

import { announce, count, h, refresh } from "../dom.js";
import { ask } from "../server.js";
import { choice, dialog, errorBox, field, guarded, note, select } from "../widgets.js";
import { card, report, typed } from "./parts.js";

const isLocal = (address) => /^https?:\/\/(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/i.test(address);
/** What the latest act did. It is shown once, on the page that is drawn after it. */
let outcome = null;

export const showOnce = (change) => (outcome = change);

async function act(...request) {
  outcome = await ask(...request);
  await refresh();
}

/** Who can use the links, said plainly. */
function reach({ has_token }, address) {
  if (!has_token)
    return note(
      "warning",
      h("strong", "These links work only on this computer, and keep nothing from whoever sits at it. "),
      "Equimark was started without a token, so anyone here can open your pages too, with the names and the marks. For markers on their own devices, start it with ",
      h("code", "equimark serve --host 0.0.0.0 --token SECRET"),
      ", and keep that secret to yourself. The round will still be here.",
    );
  const onchange = ({ target }) => {
    const given = target.value.trim().replace(/\/+$/, "");
    typed.set("address", given && (given.includes("://") ? given : `${location.protocol}//${given}`));
    refresh();
  };
  const hint = "As the markers’ devices reach it, such as http://192.168.1.20:8000.";
  return [
    isLocal(address) &&
      note("warning", "Links with this address work only on this computer. Enter its address in your network."),
    field(
      "This computer’s address",
      h("input", { type: "text", id: "address", value: address, onchange }),
      hint,
      ".short",
    ),
  ];
}

function handOver(path, marker, others) {
  const options = [["", "Share them among the others"], ...others.map((own) => [own.desk, own.name])];
  dialog({
    title: `Hand over ${marker.name}’s unfinished scripts?`,
    body: [
      h("p", "The marks that they have finished stay."),
      field("To", select({ id: "taker", name: "to" }, options)),
    ],
    confirm: "Hand over",
    action: (values) => act("POST", `${path}/hand-over`, { to: values.get("to") }),
  });
}

function entry({ project, path, round }, address, marker) {
  const { name, desk, secret, dealt, done } = marker;
  const [own, box] = [`${path}/round/markers/${desk}`, errorBox()];
  const value = `${address}/desk#${project.id}.${secret}`;
  const input = h("input", {
    type: "text",
    readonly: true,
    value,
    "aria-label": `${name}’s link`,
    onfocus: () => input.select(),
  });
  const copy = ({ target }) => {
    input.select();
    if (!document.execCommand("copy")) return; // navigator.clipboard is missing over plain HTTP
    target.textContent = "Copied";
    announce(`Copied ${name}’s link.`);
  };
  const setLink = (works) => act("PUT", `${own}/link`, { works });
  const asking = (title, confirm, works) => () =>
    dialog({
      title,
      body: h("p", "The present link stops working at once. Their marks stay."),
      confirm,
      action: () => setLink(works),
    });
  const tool = (label, onclick) => h("button.quiet", { "aria-label": `${label}: ${name}`, onclick }, label);
  const others = round.progress.markers.filter((other) => other.secret && other !== marker);
  return h(
    "li",
    h(
      "div.row.apart",
      h(
        "h3",
        name,
        " ",
        marker.is_moderator && h("span.tag", "Moderator"),
        " ",
        h("span.hint", count(dealt, "script")),
      ),
      h(
        "div.row",
        done < dealt && tool("Hand over", () => handOver(own, marker, others)),
        secret
          ? [
              tool("New link", asking(`Make a new link for ${name}?`, "Make a new link", true)),
              tool("Revoke", asking(`Revoke ${name}’s link?`, "Revoke", false)),
            ]
          : tool(
              "New link",
              guarded(box, () => setLink(true)),
            ),
      ),
    ),
    secret
      ? h(
          "div.row.link",
          input,
          h("button", { onclick: copy }, "Copy"),
          h(
            "a.button",
            { href: `/desk#${project.id}.${secret}`, target: "_blank", "aria-label": `Open ${name}’s desk` },
            "Open",
          ),
        )
      : h("p.soft", "The link has been revoked."),
    box,
  );
}

export function markersPage(context) {
  const { path, round } = context;
  const address = (round.has_token && typed.get("address")) || location.origin;
  const [box, told] = [errorBox(), h("div", { role: "status" })];
  if (outcome) report(told, outcome);
  outcome = null;
  const onsubmit = guarded(box, async ({ target }) => {
    const values = new FormData(target);
    outcome = await ask("POST", `${path}/round/markers`, {
      name: values.get("name"),
      is_moderator: values.has("moderator"),
    });
    target.reset();
    await refresh();
  });
  return [
    told,
    card(
      "links",
      "Links",
      h(
        "p.hint",
        "Send each marker their own. Whoever has a link can read that desk’s scripts, and mark in that name.",
      ),
      reach(round, address),
      h(
        "ul.listing.links",
        round.progress.markers.map((marker) => entry(context, address, marker)),
      ),
    ),
    card(
      "new-marker",
      "Add a marker",
      h(
        "form",
        { onsubmit },
        field(
          "Name",
          h("input", { type: "text", id: "marker-name", name: "name", required: true, maxlength: 120 }),
          null,
          ".short",
        ),
        choice(
          { type: "checkbox", name: "moderator", checked: true },
          "A moderator",
          "They mark only samples and disputed scripts.",
        ),
        h("button", "Add"),
        box,
      ),
    ),
  ];
}
