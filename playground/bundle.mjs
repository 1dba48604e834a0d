// Compiles the page's sources into the folder that the argument names.

import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";

const folder = process.argv[2];
const common = { absWorkingDir: import.meta.dirname, bundle: true, minify: true, target: "es2022" };
const worker = buildSync({ ...common, entryPoints: ["web/worker.ts"], write: false }).outputFiles[0].text;
buildSync({
  ...common,
  entryPoints: ["web/main.ts"],
  outfile: join(folder, "playground.js"),
  define: { WORKER_SOURCE: JSON.stringify(worker) },
  banner: { js: "/* Includes CodeMirror and Lezer, copyright Marijn Haverbeke and others, under the MIT licence. */" },
});
for (const name of ["page.html", "playground.css"])
  copyFileSync(join(import.meta.dirname, "web", name), join(folder, name));
