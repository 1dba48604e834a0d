// The Instructions tab: text on one side and hex on the other. The address holds whichever was typed last.

import { find } from "./dom";
import { Editor } from "./editor";
import type { Engine } from "./engine";
import { Inspector, showProblems } from "./panels";
import type { TargetInfo } from "./protocol";
import { Queue } from "./queue";
import { targetNamed, targets } from "./targets";

/** What the editor starts with, by family. */
const SAMPLES: Record<string, string> = {
  nvidia: "S2R R0, SR_TID.X\nI2F R1, R0\nFFMA R2, R1, R1, 0.5\nEXIT",
  amd: "v_cvt_f32_u32 v1, v0\nv_fma_f32 v2, v1, v1, 0.5\ns_endpgm",
  agx: "mov_imm r1, 1065353216\nfmadd32 r2, r1, r1, r1\nstop",
  itanium: "add r8=r32,r33\nbr.ret.sptk.many b0;;",
};
const FIRST_TARGET = "sm_90a";
/** Browsers refuse, or cut, a longer address. */
const MOST_SHARED_CHARACTERS = 60_000;
/** Some browsers allow only so many changes of the address in a second. */
const SHARE_DELAY_MS = 300;

type Side = "asm" | "hex";

export class SnippetTab {
  private select = find<HTMLSelectElement>("snippet-target");
  private wave64 = find<HTMLInputElement>("wave64");
  private fix = find<HTMLInputElement>("snippet-fix");
  private queue = new Queue(find("snippet-status"));
  private inspector: Inspector;
  private editors: Record<Side, Editor>;
  private typed: Side = "asm";
  private sharing?: number;

  constructor(private engine: Engine) {
    this.inspector = new Inspector(engine, "snippet", find("snippet-bits"));
    this.editors = {
      asm: new Editor(find("asm"), "source", {
        edited: () => this.edited("asm"),
        moved: () => this.inspector.show(this.editors.asm),
      }),
      hex: new Editor(find("hex"), "hex", { edited: () => this.edited("hex"), moved: () => this.followHex() }),
    };
    this.select.append(...targets.map(({ name, chips }) => new Option(chips ? `${name} · ${chips}` : name, name)));
    this.select.onchange = () => {
      const isSample = this.typed === "asm" && Object.values(SAMPLES).includes(this.editors.asm.text);
      if (isSample) this.editors.asm.replace(SAMPLES[this.target.family] ?? "");
      history.pushState(null, "", this.address());
      this.translate();
    };
    this.wave64.onchange = this.fix.onchange = () => this.edited(this.typed);
    addEventListener("popstate", () => this.restore());
    this.restore();
  }

  private get target(): TargetInfo {
    return targets[this.select.selectedIndex];
  }

  private restore() {
    clearTimeout(this.sharing);
    const asked = new URLSearchParams(location.search).get("t");
    const state = new URLSearchParams(location.hash.slice(1));
    const target = targetNamed(asked) ?? targetNamed(FIRST_TARGET) ?? targets[0];
    this.select.value = target.name;
    this.wave64.checked = state.has("wave64");
    this.fix.checked = state.has("fix");
    this.typed = state.has("hex") ? "hex" : "asm";
    this.editors[this.typed].open(state.get(this.typed) ?? SAMPLES[target.family] ?? "");
    this.translate();
    if (asked && !targetNamed(asked)) this.queue.run("", () => Promise.reject(`this site has no target ${asked}`));
  }

  /** The code is in the fragment, which a browser sends to no server. */
  private address(): URL {
    const [url, text] = [new URL(location.href), this.editors[this.typed].text];
    const state = new URLSearchParams({ [this.typed]: text });
    if (this.wave64.checked) state.set("wave64", "1");
    if (this.fix.checked) state.set("fix", "1");
    const fits = String(state).length <= MOST_SHARED_CHARACTERS;
    find("too-long").hidden = fits;
    url.searchParams.set("t", this.target.name);
    url.hash = fits ? String(state) : "";
    return url;
  }

  private edited(side: Side) {
    this.typed = side;
    clearTimeout(this.sharing);
    this.sharing = window.setTimeout(() => history.replaceState(null, "", this.address()), SHARE_DELAY_MS);
    this.translate();
  }

  /** Where the two sides go line for line, the cursor in the hex picks the instruction. */
  private followHex() {
    const { asm, hex } = this.editors;
    if (hex.view.hasFocus && asm.view.state.doc.lines === hex.view.state.doc.lines) asm.select(hex.line);
  }

  private translate() {
    find("wave64-choice").hidden = !this.target.has_wave_sizes;
    this.queue.update("Working…", async () => {
      const { target, typed, editors } = this;
      const { doc } = editors[typed].view.state;
      const common = { target: target.name, wave64: this.wave64.checked && target.has_wave_sizes };
      await this.engine.load(target);
      const { other, report } = await (typed === "asm"
        ? this.engine.ask("assemble", { ...common, fix: this.fix.checked, text: doc.toString() })
        : this.engine.ask("disassemble", { ...common, hex: doc.toString() }));
      if (typed !== this.typed || doc !== editors[typed].view.state.doc) return;
      const otherSide = typed === "asm" ? "hex" : "asm";
      if (other !== null) editors[otherSide].replace(other);
      find(otherSide).classList.toggle("stale", other === null);
      find(typed).classList.remove("stale");
      const about = report.built ? "asm" : typed;
      for (const side of ["asm", "hex"] as const) editors[side].show(side === about ? report : null, target);
      showProblems(find("snippet-problems"), report, editors[about]);
      await this.inspector.show(editors.asm);
    });
  }
}
