// Signing in and out. The page underneath is only hidden meanwhile, so whatever was typed into it is kept.

import { h } from "./dom.js";
import { afterChanges, sendOnce, whenSignedOut } from "./server.js";
import { errorBox, field, guarded, heading } from "./widgets.js";

const view = document.getElementById("view");
const signOut = document.getElementById("sign-out");
let signingIn = null;

function signInPage(done) {
  const box = errorBox();
  const input = h("input", { type: "password", id: "token", required: true, autocomplete: "current-password" });
  const onsubmit = guarded(box, async () => {
    const headers = { Authorization: `Bearer ${input.value.trim().replace(/[^!-~]/g, " ")}` };
    await sendOnce("POST", "/session", null, { headers }).catch((error) => {
      throw error.status === 401 ? new Error("That is not this server’s token.") : error;
    });
    done();
  });
  const kept = view.querySelector("h1") ? " What you have typed is kept." : "";
  return h(
    "main.single.sign-in",
    heading("Sign in", `Ask whoever runs this server for its token.${kept}`),
    h("form.card", { onsubmit }, field("Token", input), box, h("div.actions", h("button.primary", "Sign in"))),
  );
}

async function signIn() {
  const [focused, top, dialog] = [document.activeElement, scrollY, document.querySelector("dialog[open]")];
  let page;
  view.hidden = signOut.hidden = true;
  dialog?.close();
  await new Promise((done) => {
    view.after((page = signInPage(done)));
    // Not the field, which would take the rest of whatever was being typed.
    page.querySelector("h1").focus();
  });
  page.remove();
  view.hidden = signOut.hidden = false;
  focused.focus();
  scrollTo(0, top);
  signingIn = null;
}

export const offerSignOut = (about) => (signOut.hidden = !about.has_token);

whenSignedOut(() => (signingIn ??= signIn()));
signOut.addEventListener("click", async () => {
  await afterChanges(() => sendOnce("DELETE", "/session").catch(() => {}));
  location.reload();
});
