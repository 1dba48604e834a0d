// What an editor shows around each instruction: its address, its live registers, and a link on its mnemonic.
// Only the lines in view get any of it, so a long listing costs no more than a short one.

import { countColumn, type Range, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, GutterMarker, gutter, ViewPlugin } from "@codemirror/view";
import { make } from "./dom";
import type { Rows, TargetInfo } from "./protocol";
import { pageOf } from "./targets";

export interface Row {
  offset: number;
  address: string;
  mnemonic: string;
  /** Of the mnemonic in the reference. Empty for data. */
  page: string;
  liveCount: string;
  liveNames: string;
}

export class Facts {
  /** By line: the place of its first instruction in `rows`, plus one. */
  private places: Uint32Array;
  readonly widestAddress: string;

  constructor(
    private rows: Rows,
    private target: TargetInfo,
    lineCount: number,
  ) {
    this.places = new Uint32Array(lineCount + 1);
    for (let row = rows.lines.length; row > 0; row--) this.places[rows.lines[row - 1]] = row;
    this.widestAddress = rows.addresses.at(-1) ?? "";
  }

  at(line: number): Row | undefined {
    const row = (this.places[line] ?? 0) - 1;
    if (row < 0) return undefined;
    const [liveCount, ...names] = this.rows.live[row].split(" ");
    const mnemonic = this.rows.mnemonics[row];
    return {
      offset: this.rows.offsets[row],
      address: this.rows.addresses[row],
      mnemonic,
      page: mnemonic && pageOf(this.target, mnemonic),
      liveCount,
      liveNames: names.join(" "),
    };
  }
}

export const setFacts = StateEffect.define<Facts | null>();

/** They are dropped when lines come or go, until the library has seen the change. */
export const facts = StateField.define<Facts | null>({
  create: () => null,
  update(old, { effects, newDoc, startState }) {
    const effect = effects.find((effect) => effect.is(setFacts));
    return effect ? effect.value : newDoc.lines === startState.doc.lines ? old : null;
  },
});

class Margin extends GutterMarker {
  constructor(
    readonly address: string,
    readonly liveCount: string,
  ) {
    super();
  }

  override eq(other: Margin) {
    return this.address === other.address && this.liveCount === other.liveCount;
  }

  override toDOM() {
    return make("span", { title: "Address, and live registers" }, this.address, make("b", {}, this.liveCount));
  }
}

const addresses = gutter({
  class: "addresses",
  lineMarker(view, block) {
    const row = view.state.field(facts)?.at(view.state.doc.lineAt(block.from).number);
    return row ? new Margin(row.address, row.liveCount) : null;
  },
  lineMarkerChange: (update) => update.state.field(facts) !== update.startState.field(facts),
  initialSpacer: () => new Margin("0000", "000"),
  updateSpacer(old, update) {
    const address = update.state.field(facts)?.widestAddress;
    return address && address !== (old as Margin).address ? new Margin(address, "000") : old;
  },
});

function decorate(view: EditorView) {
  const [known, { doc }] = [view.state.field(facts), view.state];
  const decorations: Range<Decoration>[] = [];
  for (let number = doc.lineAt(view.viewport.from).number; number <= doc.lineAt(view.viewport.to).number; number++) {
    const [row, line] = [known?.at(number), doc.line(number)];
    if (!row) continue;
    const live = { "data-live": row.liveNames, style: `--length: ${countColumn(line.text, view.state.tabSize)}` };
    if (row.liveNames) decorations.push(Decoration.line({ attributes: live }).range(line.from));
    // The source may spell it without an encoding's ending, or in another case.
    const spells = ([word]: string[]) => `${row.mnemonic}_`.toLowerCase().startsWith(`${word}_`.toLowerCase());
    const word = [...line.text.matchAll(/\w+/g)].find(spells);
    if (!word) continue;
    const attributes = { href: row.page, title: "Ctrl-click to open its page" };
    const from = line.from + word.index;
    decorations.push(Decoration.mark({ tagName: "a", attributes }).range(from, from + word[0].length));
  }
  return Decoration.set(decorations, true);
}

const links = ViewPlugin.define(
  (view) => ({
    decorations: decorate(view),
    update(update) {
      const isNew = update.state.field(facts) !== update.startState.field(facts);
      if (isNew || update.docChanged || update.viewportChanged) this.decorations = decorate(update.view);
    },
  }),
  { decorations: (plugin) => plugin.decorations },
);

/** A plain click places the cursor. */
const opening = EditorView.domEventHandlers({
  mousedown(event) {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const opens = link !== null && (event.ctrlKey || event.metaKey);
    if (opens) window.open(link.href);
    return opens;
  },
});

export const margins = [facts, addresses, links, opening];
