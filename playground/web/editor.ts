// A CodeMirror editor that shows the library's reports.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Annotation, EditorState, type Extension } from "@codemirror/state";
import { drawSelection, EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { Facts, facts, margins, type Row, setFacts } from "./margins";
import type { Problem, Report, TargetInfo } from "./protocol";

/** What all families' sources have in common. The first that matches counts. */
const TOKENS: [RegExp, string | null][] = [
  [/^(\/\/.*|\/\*.*?\*\/)/, "comment"],
  [/^\[B[-\d]{6}:[^\]]*\]/, "comment"],
  [/^"(\\.|[^"])*"/, "string"],
  [/^[\w.$]+:(?=\s|$)/, "labelName"],
  [/^\d[\w.]*/, "number"],
  [/^[\w.$]+/, null],
];

const language = StreamLanguage.define({
  token(stream) {
    const token = TOKENS.find(([pattern]) => stream.match(pattern));
    if (!token) stream.next();
    return token?.[1] ?? null;
  },
});

const colours = HighlightStyle.define([
  { tag: tags.comment, class: "comment" },
  { tag: [tags.number, tags.string], class: "literal" },
  { tag: tags.labelName, class: "label" },
]);

/** Marks a change that the page made, and not the user. */
const byPage = Annotation.define<true>();

export interface Listeners {
  edited(): void;
  /** The cursor is on another line, or the facts are new. */
  moved(): void;
}

export class Editor {
  readonly view: EditorView;
  private extensions: Extension[];

  constructor(parent: HTMLElement, kind: "source" | "hex", listeners: Listeners) {
    const lineOf = (state: EditorState) => state.doc.lineAt(state.selection.main.head).number;
    this.extensions = [
      lineNumbers(),
      history(),
      drawSelection(),
      highlightActiveLine(),
      keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
      kind === "source" ? [margins, language, syntaxHighlighting(colours)] : [],
      EditorView.contentAttributes.of({ "aria-label": parent.dataset.label ?? "" }),
      EditorView.updateListener.of(({ docChanged, transactions, state, startState }) => {
        if (docChanged && !transactions.some((change) => change.annotation(byPage))) listeners.edited();
        else if (lineOf(state) !== lineOf(startState)) listeners.moved();
      }),
    ];
    this.view = new EditorView({ parent, extensions: this.extensions });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  get line(): number {
    return this.view.state.doc.lineAt(this.view.state.selection.main.head).number;
  }

  /** The instruction on the cursor's line. */
  get row(): Row | undefined {
    return this.view.state.field(facts, false)?.at(this.line);
  }

  /** Starts afresh, with nothing to undo. */
  open(doc: string) {
    this.view.setState(EditorState.create({ doc, extensions: this.extensions }));
    this.view.scrollDOM.scrollTo(0, 0);
  }

  /** Replaces the text, in a way that can be undone. */
  replace(insert: string) {
    const line = this.line;
    if (insert === this.text) return;
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert }, annotations: byPage.of(true) });
    this.select(line, false);
  }

  select(line: number, scrollIntoView = true) {
    const { doc } = this.view.state;
    this.view.dispatch({ selection: { anchor: doc.line(Math.min(line, doc.lines)).from }, scrollIntoView });
  }

  /** `report` is about the text as it stands. */
  show(report: Report | null, target: TargetInfo) {
    const { state } = this.view;
    const mark = ({ severity, message, fix, place }: Problem): Diagnostic[] => {
      if (!place) return [];
      const { from } = state.doc.line(place.line);
      return [
        { severity, message: fix ? `${message}\n${fix}` : message, from: from + place.from, to: from + place.to },
      ];
    };
    this.view.dispatch(setDiagnostics(state, report?.problems.flatMap(mark) ?? []), {
      effects: setFacts.of(report?.built ? new Facts(report.rows, target, state.doc.lines) : null),
    });
  }
}
