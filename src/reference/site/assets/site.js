// Search, the choice of target, lighting a field's bits, and the theme. Every page reads without it.
"use strict";

const query = new URLSearchParams(location.search);

// Some browsers refuse storage to file:// pages. The theme then lasts for one page.
function remembered(theme) {
  try {
    if (theme) localStorage.setItem("isaloom-theme", theme);
    return localStorage.getItem("isaloom-theme");
  } catch {
    return theme;
  }
}

function setUpTheme(button) {
  button.hidden = false;
  button.onclick = () => {
    const now = document.documentElement.dataset.theme;
    const dark = now ? now === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    document.documentElement.dataset.theme = remembered(dark ? "light" : "dark");
  };
}

function setUpSearch(input, list, count) {
  const entries = [...list.children].map((item) => ({
    item,
    name: item.firstChild.textContent.toLowerCase(),
    text: `${item.firstChild.textContent} ${item.lastChild.textContent}`.toLowerCase(),
  }));
  const show = () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    // A pasted `LDG.E.64` finds LDG.
    const stem = words[0]?.split(".")[0];
    const rank = ({ name, text }) => {
      if (!words.length || name === words[0]) return 0;
      if (name === stem && words[0].includes(".")) return 1;
      if (!words.every((word) => text.includes(word))) return -1;
      return name.startsWith(words[0]) ? 2 : name.includes(words[0]) ? 3 : 4;
    };
    const found = entries.map((entry) => [rank(entry), entry.item]).filter(([order]) => order >= 0);
    found.sort((a, b) => a[0] - b[0]);
    list.replaceChildren(...found.map(([, item]) => item));
    count.textContent = `${found.length} of ${entries.length} mnemonics`;
  };
  input.hidden = false;
  input.value = query.get("q") ?? input.value;
  input.oninput = show;
  input.focus();
  if (input.value) show();

  document.onkeydown = (event) => {
    const item = event.target.closest("#mnemonics li");
    const go = (next) => {
      event.preventDefault();
      next?.focus();
    };
    if (event.key === "Enter" && event.target === input) list.firstChild?.firstChild.click();
    else if (event.key === "/" && event.target !== input) go(input);
    else if (event.key === "ArrowDown" && (item || event.target === input)) go((item ? item.nextSibling : list.firstChild)?.firstChild);
    else if (event.key === "ArrowUp" && item) go(item.previousSibling?.firstChild ?? input);
  };
}

function setUpTargets(select) {
  const show = () => {
    for (const form of document.querySelectorAll("section")) {
      const targets = [...form.querySelectorAll(".chips a")].map((chip) => chip.textContent);
      form.hidden = select.selectedIndex > 0 && !targets.includes(select.selectedOptions[0].text);
    }
  };
  select.parentNode.hidden = false;
  select.selectedIndex = Math.max(0, [...select.options].findIndex((option) => option.value === query.get("t")));
  select.onchange = show;
  show();
}

function light(event) {
  for (const element of document.querySelectorAll(".lit")) element.classList.remove("lit");
  const pointed = event.target.closest?.("section [class^=f]");
  const field = pointed?.classList[0];
  if (!/^f\d+$/.test(field)) return;
  for (const element of pointed.closest("section").querySelectorAll(`.${field}, .also-${field}`)) element.classList.add("lit");
}

const theme = remembered();
if (theme) document.documentElement.dataset.theme = theme;

addEventListener("DOMContentLoaded", () => {
  const element = (id) => document.getElementById(id);
  setUpTheme(element("theme"));
  if (element("search")) setUpSearch(element("search"), element("mnemonics"), element("count"));
  if (element("target")) setUpTargets(element("target"));
  addEventListener("pointerover", light);
  addEventListener("focusin", light);
});
