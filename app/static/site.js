// What every page does. It is loaded before the first paint, so that a chosen theme does not flash.
"use strict";

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  localStorage.theme = root.dataset.theme === system ? "" : root.dataset.theme;
}

async function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  // Browsers offer the clipboard API only over HTTPS and on localhost.
  if (navigator.clipboard) await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  else document.execCommand("copy");
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

addEventListener("click", ({ target }) => {
  if (target.matches("[data-theme-switch]")) switchTheme();
  if (target.matches("[data-copy]")) copy(target);
  closeMenus(target);
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  if (event.key === "/" && !event.target.matches("input, select, textarea") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("search").select();
  }
});

// A filter applies as soon as it is picked with the pointer. With the keyboard each arrow key
// is a change, so there the form waits for its button.
let pointing = false;
addEventListener("pointerdown", () => (pointing = true));
addEventListener("keydown", () => (pointing = false));
addEventListener("change", ({ target }) => {
  if (pointing && target.matches("[data-live] :is(select, [type=checkbox])")) target.form.requestSubmit();
});

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Empty fields stay out of the address.
addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "get") return;
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});

for (const failure of ["htmx:responseError", "htmx:sendError"]) {
  addEventListener(failure, ({ target }) => {
    if (target.matches(".loading")) target.firstElementChild.textContent = "This part did not load. Open it to see why.";
  });
}

// A part that keeps itself up to date must not go on looking live when it cannot.
let lastAnswer = new Date();
addEventListener("htmx:beforeSwap", ({ target, detail }) => {
  if (target.matches("[data-refreshed]") && !detail.isError) {
    lastAnswer = new Date();
    document.getElementById("stale").hidden = true;
  }
});
for (const failure of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  addEventListener(failure, ({ target }) => {
    if (!target.matches("[data-refreshed]")) return;
    const notice = document.getElementById("stale");
    notice.querySelector("[data-since]").textContent = lastAnswer.toLocaleTimeString();
    notice.hidden = false;
    target.style.filter = "grayscale(1)";
  });
}

// Browsers break a line at a space or a hyphen, but not where a name's words are joined.
function letNamesWrap() {
  for (const name of document.querySelectorAll(".test, h1.mono, .sentence b")) {
    if (name.textContent.length <= 24 || name.children.length) continue;
    const words = name.textContent.split(/(?<=[./@_]|::)(?=[A-Za-z]{3})/);
    name.replaceChildren(...words.flatMap((word) => [word, document.createElement("wbr")]));
  }
}

addEventListener("htmx:afterSwap", letNamesWrap);

addEventListener("DOMContentLoaded", () => {
  letNamesWrap();
  for (const line of document.querySelectorAll(".log mark")) {
    line.parentElement.scrollTop = line.offsetTop - line.parentElement.clientHeight / 3;
  }
  for (const table of document.querySelectorAll(".latest-last")) table.parentElement.scrollLeft = table.offsetWidth;
  const current = document.querySelector("header nav [aria-current]");
  if (current) current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 2;
});
