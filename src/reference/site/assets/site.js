// @ts-check
// The choice of target, lighting a field's bits, and the theme. Every page reads without it.
// The address is the only state: `?t=` holds the target and the fragment the form.
(() => {
  const root = document.documentElement;

  /**
   * Some browsers refuse storage to file:// pages. The theme then lasts for one page.
   * @param {string} [theme]
   */
  function remembered(theme) {
    try {
      if (theme) localStorage.setItem("isaloom-theme", theme);
      return localStorage.getItem("isaloom-theme") ?? undefined;
    } catch {
      return theme;
    }
  }

  /** @param {HTMLElement} button */
  function setUpTheme(button) {
    button.hidden = false;
    button.onclick = () => {
      const now = root.dataset.theme;
      const dark = now ? now === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
      root.dataset.theme = remembered(dark ? "light" : "dark");
    };
  }

  /** @param {HTMLElement} element */
  const targetsOf = (element) => element.dataset.t?.split(" ") ?? [];
  const linkedForm = () => document.getElementById(location.hash.slice(1))?.closest("section");

  /** @param {HTMLSelectElement} select */
  function setUpTargets(select) {
    const show = () => {
      const asked = new URLSearchParams(location.search).get("t");
      const form = linkedForm();
      // A link to a form counts for more than a target that lacks it.
      const hasForm = !form || targetsOf(form).includes(asked ?? "");
      const target = hasForm && [...select.options].some((option) => option.value === asked) ? (asked ?? "") : "";
      select.value = target;
      for (const element of document.querySelectorAll("[data-t]")) {
        if (element instanceof HTMLElement) element.hidden = target !== "" && !targetsOf(element).includes(target);
      }
      if (target) document.getElementById("latency")?.setAttribute("open", "");
      linkToPlayground(target);
    };
    select.onchange = () => {
      const url = new URL(location.href);
      if (select.value) url.searchParams.set("t", select.value);
      else url.searchParams.delete("t");
      const form = linkedForm();
      if (form && select.value && !targetsOf(form).includes(select.value)) url.hash = "";
      history.pushState(null, "", url);
      show();
    };
    select.parentElement?.removeAttribute("hidden");
    // A page that comes back from the browser's cache fires only the second.
    addEventListener("popstate", show);
    addEventListener("pageshow", show);
    show();
    linkedForm()?.scrollIntoView();
  }

  /**
   * Gives each example a link that opens it in the playground, if the site has one.
   * @param {string} target
   */
  function linkToPlayground(target) {
    const playground = document.getElementById("playground");
    if (!(playground instanceof HTMLAnchorElement)) return;
    for (const form of document.querySelectorAll("section")) {
      const example = form.querySelector("samp");
      if (!example) continue;
      const link =
        form.querySelector("a.try") ?? Object.assign(document.createElement("a"), { className: "try", text: "Try it" });
      const state = new URLSearchParams({ asm: example.textContent });
      if (example.parentElement?.textContent.endsWith("(wave64)")) state.set("wave64", "1");
      link.setAttribute("href", `${playground.href}?t=${target || targetsOf(form).at(-1)}#${state}`);
      example.before(link);
    }
  }

  /** @param {Event} event */
  function light(event) {
    for (const element of document.querySelectorAll(".lit")) element.classList.remove("lit");
    const pointed = event.target instanceof Element ? event.target.closest("section :is(b, i, tr)[class^=f]") : null;
    const field = pointed?.classList[0] ?? "";
    if (!/^f\d+$/.test(field)) return;
    for (const element of pointed?.closest("section")?.querySelectorAll(`.${field}, .also-${field}`) ?? []) {
      element.classList.add("lit");
    }
  }

  const theme = remembered();
  if (theme) root.dataset.theme = theme;

  addEventListener("DOMContentLoaded", () => {
    const [button, select] = ["theme", "target"].map((id) => document.getElementById(id));
    if (button) setUpTheme(button);
    if (select instanceof HTMLSelectElement) setUpTargets(select);
    addEventListener("pointerover", light);
    addEventListener("focusin", light);
  });
})();
