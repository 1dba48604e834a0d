// What stands under an editor: the problems, the diagram of one instruction, and a function's figures.

import { make } from "./dom";
import type { Editor } from "./editor";
import type { Engine } from "./engine";
import type { Figures, Problem, Report, Scope } from "./protocol";

export function showProblems(list: HTMLElement, report: Report, editor: Editor) {
  const item = ({ severity, message, fix, place }: Problem) => {
    const go = () => {
      editor.select(place?.line ?? 1);
      editor.view.focus();
    };
    const where = place ? make("button", { onclick: go }, `Line ${place.line}`) : "";
    return make("li", { className: severity }, where, message, fix ? make("div", {}, `Fix: ${fix}`) : "");
  };
  const notes = report.unlisted ? [...report.notes, `And ${report.unlisted} more problems.`] : report.notes;
  list.replaceChildren(...report.problems.map(item), ...notes.map((note) => make("li", { className: "note" }, note)));
  if (!report.problems.length && report.rows.lines.length)
    list.prepend(make("li", { className: "fine" }, "No findings."));
}

/** Keeps `panel` on the instruction at an editor's cursor. */
export class Inspector {
  private asked = 0;

  constructor(
    private engine: Engine,
    private scope: Scope,
    private panel: HTMLElement,
  ) {}

  async show(editor: Editor) {
    const [row, asked] = [editor.row, ++this.asked];
    // It is refused if the code has changed meanwhile, and then a new report is on its way.
    const html = row && (await this.engine.ask("explain", { scope: this.scope, offset: row.offset }).catch(() => ""));
    if (asked !== this.asked) return;
    if (!row || !html) {
      return this.panel.replaceChildren(
        make("p", { className: "faint" }, "Put the cursor on an instruction to see its bits."),
      );
    }
    // The library has escaped all the text in it.
    this.panel.innerHTML = html;
    const link = row.page ? make("a", { href: row.page, target: "_blank" }, `${row.mnemonic} in the reference`) : "";
    const live = row.liveNames ? make("span", { className: "faint" }, "Live: ", make("code", {}, row.liveNames)) : "";
    this.panel.querySelector("h2")?.after(make("p", { className: "context" }, link, live));
  }
}

export function showFigures(panel: HTMLElement, figures: Figures | null) {
  if (!figures) {
    return panel.replaceChildren(make("p", { className: "faint" }, "Figures are for one function, without errors."));
  }
  const { stats, kernel, occupancy } = figures;
  const counts = (all: Record<string, number>) =>
    Object.entries(all)
      .flatMap(([name, count]) => (count ? [`${count} ${name}`] : []))
      .join(", ");
  const rows: [string, string | number | null | undefined][] = [
    ["Size", `${stats.size} bytes`],
    ["Instructions", `${stats.instructions}: ${counts(stats.mix)}`],
    ["Unknown bytes", stats.unknown || null],
    ["Most live registers", counts(stats.peak_live)],
    ["Declared registers", kernel?.registers],
    ["Declared scalar registers", kernel?.scalar_registers],
    ["Spills", kernel?.spilled_registers ?? stats.marked_spills],
    ["Scratch accesses", stats.scratch_accesses],
    [
      "Occupancy",
      occupancy &&
        `${occupancy.waves} of ${occupancy.most_waves} waves, ${occupancy.blocks} × ${occupancy.threads} threads${
          occupancy.waves < occupancy.most_waves ? `, limited by ${occupancy.limit}` : ""
        }`,
    ],
    ["Basic blocks", stats.blocks],
    ...stats.loop_costs.map(({ address, depth, instructions, issue_cycles }): [string, string] => [
      `Loop at 0x${address.toString(16)}`,
      `depth ${depth}, ${instructions} instructions${issue_cycles ? `, ${issue_cycles} cycles to issue` : ""}`,
    ]),
  ];
  const known = rows.filter(([, value]) => value !== null && value !== undefined);
  const row = ([name, value]: (typeof rows)[0]) => make("tr", {}, make("td", {}, name), make("td", {}, String(value)));
  panel.replaceChildren(make("table", {}, ...known.map(row)));
}
