// The File tab: one function of a dropped file, to read and to edit.

import { chooseTab, find, make, messageOf } from "./dom";
import { Editor } from "./editor";
import type { Engine } from "./engine";
import { Inspector, showFigures, showProblems } from "./panels";
import type { Contents, TargetInfo, View } from "./protocol";
import { Queue } from "./queue";
import { targetNamed, targets } from "./targets";

/** A longer list is slow to open, so the filter has to narrow it. */
const MOST_LISTED = 1000;
const MOST_NAME_CHARACTERS = 200;
const WHOLE_SOURCE = "";

export class FileTab {
  private objects = find<HTMLSelectElement>("object");
  private functions = find<HTMLSelectElement>("function");
  private filter = find<HTMLInputElement>("filter");
  private fix = find<HTMLInputElement>("file-fix");
  private queue = new Queue(find("file-status"));
  private inspector: Inspector;
  private editor: Editor;
  private name = "";
  private contents: Contents = { bare: true, objects: [] };
  private objectNumber = 0;
  private target = targets[0];
  private allFunctions: { name: string; readable: string }[] = [];
  private shownFunction = WHOLE_SOURCE;
  private hasUnsavedEdits = false;

  constructor(private engine: Engine) {
    this.inspector = new Inspector(engine, "file", find("file-bits"));
    this.editor = new Editor(find("source"), "source", {
      edited: () => {
        this.hasUnsavedEdits = true;
        this.assemble();
      },
      moved: () => this.inspector.show(this.editor),
    });
    const picker = find<HTMLInputElement>("picker");
    picker.onchange = () => {
      if (picker.files?.[0]) this.open(picker.files[0]);
      picker.value = "";
    };
    this.objects.onchange = () => {
      const number = Number(this.objects.value);
      if (this.mayDropEdits()) this.queue.run("Disassembling…", () => this.showObject(number));
      else this.objects.value = String(this.objectNumber);
    };
    this.functions.onchange = () => {
      const name = this.functions.value;
      find("source").inert = true;
      this.queue.run("Reading…", () => this.showFunction(name));
    };
    this.filter.oninput = () => this.listFunctions();
    this.fix.onchange = () => this.assemble();
    find("download").onclick = () => this.download(!this.contents.bare);
    find("download-object").onclick = () => this.download(false);
    for (const tab of find("views").querySelectorAll("button")) {
      tab.onclick = () => {
        chooseTab(tab);
        this.queue.run("Drawing…", () => this.showGraph());
      };
    }
    addEventListener("beforeunload", (event) => this.hasUnsavedEdits && event.preventDefault());
  }

  open(file: File) {
    if (!this.mayDropEdits()) return;
    this.queue.run(`Reading ${file.name}…`, async () => {
      find("opened").hidden = true;
      this.hasUnsavedEdits = false;
      this.contents = await this.engine.ask("open", {}, await file.arrayBuffer());
      this.name = find("file-name").textContent = file.name;
      const { bare, objects } = this.contents;
      this.objects.replaceChildren();
      for (const { number, target, size } of objects) {
        this.objects.append(new Option(`${number}: ${target}, ${size.toLocaleString("en")} bytes`, String(number)));
      }
      find("object-choice").hidden = find("download-object").hidden = bare;
      find("opened").hidden = false;
      // A library often starts with code objects that hold no function.
      const readable = objects.filter(({ target }) => targetNamed(target));
      for (const { number } of readable.length ? readable : objects.slice(0, 1)) {
        await this.showObject(number);
        if (this.allFunctions.length) break;
      }
    });
  }

  private mayDropEdits(): boolean {
    return !this.hasUnsavedEdits || confirm("Your edits have not been downloaded. Drop them?");
  }

  private async showObject(number: number) {
    this.objectNumber = number;
    this.objects.value = String(number);
    this.hasUnsavedEdits = false;
    find("code").hidden = true;
    const name = this.contents.objects.find((object) => object.number === number)?.target ?? "";
    const target: TargetInfo | undefined = targetNamed(name);
    if (name && !target) throw new Error(`this site has no tables for ${name}`);
    if (target) await this.engine.load(target);
    this.allFunctions = await this.engine.ask("object", { number });
    this.target = target ?? this.target;
    this.filter.value = "";
    find("code").hidden = false;
    await this.showFunction(this.allFunctions[0]?.name ?? WHOLE_SOURCE);
  }

  private listFunctions() {
    const wanted = this.filter.value.toLowerCase();
    const fitting = this.allFunctions.filter(({ name, readable }) =>
      `${name} ${readable}`.toLowerCase().includes(wanted),
    );
    const listed = new Set(fitting.slice(0, MOST_LISTED));
    const options = this.allFunctions
      .filter((own) => listed.has(own) || own.name === this.shownFunction)
      .map(({ name, readable }) => new Option(readable.slice(0, MOST_NAME_CHARACTERS), name));
    const unlisted = fitting.length - listed.size;
    this.functions.replaceChildren(...options, new Option("The whole source, with data and metadata", WHOLE_SOURCE));
    if (unlisted) this.functions.append(make("option", { disabled: true }, `${unlisted} more: filter to find them`));
    this.functions.value = this.shownFunction;
    this.filter.hidden = this.allFunctions.length < 10;
  }

  private async showFunction(name: string) {
    // What is typed now would be taken for the other function's text.
    find("source").inert = true;
    try {
      const view = await this.engine.ask("view", { name: name === WHOLE_SOURCE ? null : name });
      this.shownFunction = name;
      this.editor.open(view.text ?? "");
      this.editor.select(view.report.rows.lines[0] ?? 1);
      await this.show(view);
    } finally {
      find("source").inert = false;
      this.listFunctions();
    }
  }

  private assemble() {
    this.queue.update("Assembling…", async () => {
      const { doc } = this.editor.view.state;
      const view = await this.engine.ask("edit", { text: doc.toString(), fix: this.fix.checked });
      if (doc === this.editor.view.state.doc) await this.show(view);
    });
  }

  private async show({ report, figures }: View) {
    this.editor.show(report, this.target);
    showProblems(find("file-problems"), report, this.editor);
    showFigures(find("figures"), figures);
    for (const id of ["download", "download-object"]) find<HTMLButtonElement>(id).disabled = !report.built;
    await Promise.all([this.inspector.show(this.editor), this.showGraph()]);
  }

  private async showGraph() {
    const panel = find("graph");
    if (panel.hidden) return;
    try {
      // The library has escaped all the text in it.
      panel.innerHTML = await this.engine.ask("graph", {});
      panel.querySelector("rect")?.scrollIntoView({ block: "nearest", inline: "center" });
    } catch (error) {
      panel.replaceChildren(make("p", { className: "faint" }, messageOf(error)));
    }
  }

  private download(whole: boolean) {
    this.queue.run("Building the file…", async () => {
      const href = URL.createObjectURL(new Blob([await this.engine.download(whole)]));
      const ending = this.target.family === "nvidia" ? "cubin" : "co";
      const isOwnFile = whole || this.contents.bare;
      make("a", { href, download: isOwnFile ? this.name : `${this.name}.${this.objectNumber}.${ending}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      this.hasUnsavedEdits = false;
    });
  }
}
