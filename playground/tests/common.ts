// The tests open the site that `playground/build -o target/playground/site` wrote, from files, as users may.

import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { test as base, expect } from "@playwright/test";

const root = resolve(import.meta.dirname, "../..");
export const site = resolve(root, process.env.SITE ?? "target/playground/site");

export const address = (path: string) => `${pathToFileURL(site)}/${path}`;
export const sample = (name: string) => resolve(root, "tests/samples", name);

export function isaloom(...args: string[]): string {
  const program = resolve(root, process.env.ISALOOM ?? "target/release/isaloom");
  return execFileSync(program, args, { encoding: "utf8", stdio: "pipe" });
}

/** Every test also fails if a script throws, or if the page asks the network for anything. */
export const test = base.extend({
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => {
      const isOwn = /^(file:|data:|blob:|http:\/\/127\.0\.0\.1:)/.test(request.url()) && request.method() === "GET";
      if (!isOwn) faults.push(request.url());
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});
