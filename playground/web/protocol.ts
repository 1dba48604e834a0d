// The messages between the page and the library. src/playground has the same as Rust types.

export interface TargetInfo {
  name: string;
  names: string[];
  file: string;
  family: string;
  /** Whether it runs both wave32 and wave64 code. */
  has_wave_sizes: boolean;
  chips: string;
  /** The mnemonics whose pages have other names than they have. */
  pages: Record<string, string>;
}

export interface Problem {
  severity: "error" | "warning";
  message: string;
  fix: string | null;
  place: { line: number; from: number; to: number } | null;
}

/** One entry in each list for each instruction. */
export interface Rows {
  lines: number[];
  offsets: number[];
  addresses: string[];
  mnemonics: string[];
  /** How many registers of the main file are live, and then all their names. */
  live: string[];
}

export interface Report {
  built: boolean;
  problems: Problem[];
  unlisted: number;
  notes: string[];
  rows: Rows;
}

export interface Translation {
  other: string | null;
  report: Report;
}

export interface Figures {
  stats: {
    size: number;
    instructions: number;
    unknown: number;
    mix: Record<string, number>;
    peak_live: Record<string, number>;
    scratch_accesses: number;
    marked_spills: number;
    blocks: number;
    loop_costs: { address: number; depth: number; instructions: number; issue_cycles: number | null }[];
  };
  kernel: { registers: number | null; scalar_registers: number | null; spilled_registers: number | null } | null;
  occupancy: { waves: number; most_waves: number; blocks: number; threads: number; limit: string } | null;
}

export interface View {
  text: string | null;
  report: Report;
  figures: Figures | null;
}

export interface Contents {
  bare: boolean;
  objects: { number: number; target: string; size: number }[];
}

export type Scope = "snippet" | "file";

/** Each request, and its answer. */
export interface Operations {
  tables: [{ names: string[] }, null];
  assemble: [{ target: string; wave64: boolean; fix: boolean; text: string }, Translation];
  disassemble: [{ target: string; wave64: boolean; hex: string }, Translation];
  open: [object, Contents];
  object: [{ number: number }, { name: string; readable: string }[]];
  view: [{ name: string | null }, View];
  edit: [{ text: string; fix: boolean }, View];
  explain: [{ scope: Scope; offset: number }, string];
  graph: [object, string];
  download: [{ whole: boolean }, null];
}

/** The first message to the worker has the module as its bytes, and no request. */
export interface ToWorker {
  request?: object;
  bytes: ArrayBuffer;
}

export interface FromWorker {
  value?: unknown;
  error?: string;
  bytes?: ArrayBuffer;
  /** The library has stopped, and lost all that it held. */
  stopped?: boolean;
}
