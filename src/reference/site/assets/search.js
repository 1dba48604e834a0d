// @ts-check
// The search box. Its index loads on first use, and `?q=` in the address holds the query.

/**
 * What site/search.rs writes. Numbers are places in the other lists.
 * @typedef {object} Index
 * @property {[folder: string, title: string][]} families
 * @property {[name: string, file: string, family: number, chips: string][]} targets
 * @property {string[]} texts
 * @property {number[][]} targetSets
 * @property {Entry[]} entries
 * @property {Record<string, number>} words Each word of any entry, with its stem.
 * @property {number[][]} stems For each stem, entries and their weights by turns.
 *
 * @typedef {[ending: string, file: string, targetSet: number]} Page
 * @typedef {[name: string, family: number, text: number, pages: Page[], otherNames: string[]]} Entry
 */

(() => {
  const MOST_SHOWN = 60;
  const MOST_NAMED_TARGETS = 3;
  /** Words of a question that say nothing of what is wanted. */
  const FILLERS = new Set(
    "a an the of to for in on with and or is do does how what instruction instructions".split(" "),
  );
  /** Why an entry matches, the best reason first. */
  const Rank = { name: 0, otherName: 1, words: 2, prefix: 3, within: 4, someWords: 5 };

  const indexAddress = document.currentScript?.dataset.index ?? "";
  const root = document.documentElement.dataset.root ?? "";
  const input = /** @type {HTMLInputElement} */ (document.getElementById("search"));
  const results = /** @type {HTMLElement} */ (document.getElementById("results"));
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));

  /** @type {Promise<Index> | undefined} */
  let loading;
  function load() {
    loading ??= new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: indexAddress, onerror: reject });
      script.onload = () => resolve(Reflect.get(window, "isaloomIndex"));
      document.head.append(script);
    });
    return loading;
  }

  /**
   * The mnemonic of a pasted line, which may follow an address, bytes, a control code, a template or a guard.
   * @param {string} query
   */
  function mnemonicOf(query) {
    const noise = /^(\s+|\/\*.*?\*\/|\[[^\]]*\]|@!?\w+|\(p\d+\)|[\w.$]+:|\{|([0-9a-f]{2}\s+){2,}|[0-9a-f]{8,}\s)+/;
    return query.replace(noise, "").match(/^\w+/)?.[0] ?? "";
  }

  /**
   * The weight of a word in each entry that has it. An unknown word counts as those that it starts, or else as
   * the longest that starts it.
   * @param {Index} index
   * @param {string} word
   */
  function weights(index, word) {
    const known = Object.keys(index.words);
    let alike = Object.hasOwn(index.words, word) ? [word] : known.filter((other) => other.startsWith(word));
    if (!alike.length) alike = known.filter((other) => other.length > 3 && word.startsWith(other)).slice(-1);
    /** @type {Map<number, number>} */
    const found = new Map();
    for (const postings of alike.map((other) => index.stems[index.words[other]])) {
      for (let at = 0; at < postings.length; at += 2) {
        found.set(postings[at], Math.max(found.get(postings[at]) ?? 0, postings[at + 1]));
      }
    }
    return found;
  }

  /**
   * The entries that match, best first. Among equal matches, those of `target` lead and the families take turns.
   * @param {Index} index
   * @param {string} query
   * @param {number} target
   */
  function search(index, query, target) {
    const all = query.match(/[\p{L}\p{N}]+/gu) ?? [];
    const telling = all.filter((word) => !FILLERS.has(word));
    const words = (telling.length ? telling : all).map((word) => weights(index, word));
    const isOneWord = !/\s/.test(query);
    const isCode = isOneWord || /[,;=@_.[]|\s[a-z]{1,2}\d/.test(query);
    const name = isCode ? mnemonicOf(query) : "";

    let found = index.entries.flatMap((entry, number) => {
      const [own, family, , pages, otherNames] = entry;
      const lower = own.toLowerCase();
      const scores = words.map((word) => word.get(number) ?? 0);
      const isOtherName = (/** @type {string} */ other) =>
        [["", ""], ...pages].some(([ending]) => other.toLowerCase() + ending === name);
      const page = pages.find(([ending]) => lower + ending === name);
      let rank;
      if (page || lower === name) rank = Rank.name;
      else if (otherNames.some(isOtherName)) rank = Rank.otherName;
      else if (scores.length && scores.every(Boolean)) rank = Rank.words;
      else if (name && lower.startsWith(name)) rank = Rank.prefix;
      else if (isOneWord && name && lower.includes(name)) rank = Rank.within;
      else if (scores.some(Boolean)) rank = Rank.someWords;
      else return [];
      const hasTarget = (/** @type {Page} */ page) => index.targetSets[page[2]].includes(target);
      const score = scores.reduce((sum, score) => sum + score, 0);
      const isHere = pages.some(hasTarget);
      return [{ entry, family, page: page ?? pages.find(hasTarget) ?? pages[0], rank, score, isHere, turn: 0 }];
    });
    if (found.some(({ rank }) => rank < Rank.someWords)) found = found.filter(({ rank }) => rank < Rank.someWords);
    found.sort((a, b) => +b.isHere - +a.isHere || b.score - a.score || a.entry[0].length - b.entry[0].length);
    /** @type {Map<string, number>} */
    const turns = new Map();
    for (const match of found) {
      const group = `${match.rank} ${match.family}`;
      match.turn = turns.get(group) ?? 0;
      turns.set(group, match.turn + 1);
    }
    return found.sort((a, b) => a.rank - b.rank || a.turn - b.turn);
  }

  /**
   * @param {string} href
   * @param {string} name
   * @param {string} about
   * @param {string} where
   */
  function row(href, name, about, where) {
    const item = document.createElement("li");
    item.append(
      Object.assign(document.createElement("a"), { href, text: name }),
      Object.assign(document.createElement("span"), { textContent: about }),
      Object.assign(document.createElement("small"), { textContent: where }),
    );
    return item;
  }

  /**
   * @param {Index} index
   * @param {string} query
   */
  function rows(index, query) {
    const file = new URLSearchParams(location.search).get("t") ?? document.querySelector("h1")?.dataset.target;
    const target = index.targets.findIndex((target) => target[1] === file);
    const isNamed = (/** @type {string} */ text) =>
      ` ${text.toLowerCase().replace(/[,:]/g, "")} `.includes(` ${query} `);
    const targets = index.targets
      .filter(([name, , , chips]) => isNamed(`${name} ${chips}`))
      .map(([name, file, family, chips]) =>
        row(`${root}${index.families[family][0]}/targets/${file}.html`, name, chips, index.families[family][1]),
      );
    const matches = search(index, query, target);
    const mnemonics = matches.slice(0, MOST_SHOWN).map(({ entry: [name, family, text, , otherNames], page }) => {
      const [folder] = index.families[family];
      const having = index.targetSets[page[2]];
      const names = having.map((number) => index.targets[number][0]);
      const where = names.length > MOST_NAMED_TARGETS ? `${names[0]} … ${names.at(-1)}` : names.join(", ");
      const address = `${root}${folder}/mnemonics/${page[1] || name + page[0]}.html${having.includes(target) ? `?t=${file}` : ""}`;
      const also = otherNames.length ? ` Also called ${otherNames.join(", ")}.` : "";
      return row(address, name, (index.texts[text] || "Meaning unknown.") + also, where);
    });
    return { items: [...targets, ...mnemonics], count: targets.length + matches.length };
  }

  async function show() {
    const query = () => input.value.trim().toLowerCase();
    const note = Object.assign(document.createElement("p"), { className: "faint", role: "status" });
    const list = Object.assign(document.createElement("ul"), { className: "mnemonics" });
    try {
      if (query()) {
        const { items, count } = rows(await load(), query());
        list.append(...items);
        note.textContent = count > items.length ? `The best ${items.length} of ${count} matches` : `${count} found`;
      }
    } catch {
      loading = undefined;
      note.textContent = "The search index could not be loaded.";
    }
    results.replaceChildren(note, list);
    results.hidden = !query();
    main.hidden = !results.hidden;
  }

  function typed() {
    const url = new URL(location.href);
    if (input.value) url.searchParams.set("q", input.value);
    else url.searchParams.delete("q");
    history.replaceState(history.state, "", url);
    show();
  }

  function restore() {
    input.value = new URLSearchParams(location.search).get("q") ?? "";
    show();
  }

  /** @param {KeyboardEvent} event */
  async function pressed(event) {
    if (!(event.target instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.altKey) return;
    const item = event.target.closest("#results li");
    const go = (/** @type {HTMLElement | null | undefined} */ next) => {
      event.preventDefault();
      next?.focus();
    };
    const isTyping = event.target.isContentEditable || event.target.matches("input, textarea, select");
    if (event.key === "/" && !isTyping) go(input);
    if (!item && event.target !== input) return;
    if (event.key === "ArrowDown") go((item ? item.nextElementSibling : results)?.querySelector("a"));
    if (event.key === "ArrowUp" && item) go(item.previousElementSibling?.querySelector("a") ?? input);
    if (event.key === "Escape") {
      input.value = "";
      typed();
    }
    if (event.key === "Enter" && !item) {
      await show();
      results.querySelector("a")?.click();
    }
  }

  input.hidden = false;
  input.oninput = typed;
  addEventListener("keydown", pressed);
  addEventListener("popstate", restore);
  addEventListener("pageshow", (event) => event.persisted && restore());
  restore();
})();
