import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, extname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, type Page } from "@playwright/test";
import { address, isaloom, sample, site, test } from "./common";

const content = (page: Page, editor: string) => page.locator(`#${editor} .cm-content`);
const lines = (page: Page, editor: string) => page.locator(`#${editor} .cm-line`);
const scratch = (name: string) => test.info().outputPath(name);
const settled = (page: Page) => expect(page.locator("#file-status")).toHaveAttribute("aria-busy", "false");

async function drop(page: Page, path: string, name = basename(path)) {
  const dataTransfer = await page.evaluateHandle(
    async ([name, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([await (await fetch(`data:;base64,${bytes}`)).blob()], name));
      return transfer;
    },
    [name, readFileSync(path, "base64")],
  );
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await settled(page);
}

/** Playwright's `fill` selects behind the editor's back, and a report that arrives just then undoes that. */
async function retype(page: Page, editor: string, text: string) {
  await content(page, editor).press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

/** Types a line before the first that has some text. */
async function insertBefore(page: Page, text: string, line: string) {
  await lines(page, "source").filter({ hasText: text }).first().click();
  await page.keyboard.press("Home");
  await page.keyboard.insertText(`${line}\n`);
  await settled(page);
}

async function download(page: Page, button = "#download"): Promise<Buffer> {
  const [file] = await Promise.all([page.waitForEvent("download"), page.click(button)]);
  return readFileSync(await file.path());
}

/** What `asm` makes of a file's source with a line before the first that has some text. */
function edited(path: string, text: string, line: string, ...flags: string[]): string {
  const source = isaloom("dis", "--format", "source", path).split("\n");
  source.splice(
    source.findIndex((own) => own.includes(text)),
    0,
    line,
  );
  writeFileSync(scratch("edited.s"), source.join("\n"));
  isaloom("asm", scratch("edited.s"), "-o", scratch("edited"), ...flags);
  return scratch("edited");
}

test("text gives hex, and hex gives text, for every family", async ({ page }) => {
  for (const target of ["sm_90a", "gfx942", "gfx1201", "g13", "ia64"]) {
    await page.goto(address(`playground/index.html?t=${target}`));
    await expect(page.locator("#snippet-problems")).toHaveText("No findings.");
    writeFileSync(scratch("code.s"), `${(await lines(page, "asm").allTextContents()).join("\n")}\n`);
    isaloom("asm", "--raw", "-t", target, scratch("code.s"), "-o", scratch("code"));
    const hex = readFileSync(scratch("code"), "hex");
    await expect(content(page, "hex")).toHaveText(hex);
    await expect(page.locator("#snippet-bits .bits")).toBeVisible();

    await retype(page, "hex", `${hex}\n`);
    const decoded = isaloom("decode", "-t", target, hex).trim().replace(/\s/g, "").replace(/\|/g, "");
    await expect.poll(async () => (await content(page, "asm").innerText()).replace(/[\s|]/g, "")).toBe(decoded);
    await content(page, "asm").press("Control+End");
    await page.keyboard.press("Enter");
    await expect(lines(page, "hex").last()).not.toBeEmpty();
    await expect(content(page, "hex")).toHaveText(hex);
  }
});

test("errors stand in place, and findings come with their fixes", async ({ page }) => {
  await page.goto(address("playground/index.html?t=gfx942"));
  await retype(page, "asm", "/* é😀 */ v_mov_b32 v1, v999");
  await expect(page.locator("#asm .cm-lintRange-error")).toHaveText("v999");
  await retype(page, "hex", "000080bf\n0g");
  await expect(page.locator("#hex .cm-lintRange-error")).toHaveText("0g");

  await retype(page, "asm", "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm");
  await expect(page.locator("#snippet-problems .error")).toHaveText(/Line 2.*missing-wait.*line 1Fix: .*lgkmcnt/);
  await expect(lines(page, "hex")).toHaveCount(3);
  await page.check("#snippet-fix");
  await expect(lines(page, "hex")).toHaveCount(4);
  await expect(page.locator("#snippet-problems .error")).toHaveCount(0);
});

test("the diagram follows the cursor, and a mnemonic links to its page", async ({ page }) => {
  await page.goto(address("playground/index.html?t=sm_86"));
  await expect(page.locator("#snippet-bits h2")).toContainText("S2R");
  await lines(page, "asm").nth(2).click();
  await expect(page.locator("#snippet-bits tr", { hasText: "addend" })).toContainText("0.5");
  const link = page.locator("#asm a", { hasText: "FFMA" });
  const [opened] = await Promise.all([page.waitForEvent("popup"), link.click({ modifiers: ["Control"] })]);
  await expect(opened.locator("h1")).toHaveText("FFMA");
  await expect(opened.locator("#target")).toHaveValue("sm_86");
});

test("the address can be shared", async ({ page }) => {
  await page.goto(address("playground/index.html"));
  await page.selectOption("#snippet-target", "gfx942");
  await expect(page.locator("#wave64")).toBeHidden();
  await page.selectOption("#snippet-target", "gfx1100");
  await page.check("#wave64");
  await retype(page, "asm", "v_cmp_eq_u32 vcc, v0, v1 // a&b=c #1\ns_endpgm");
  await expect(page).toHaveURL(/t=gfx1100#asm=v_cmp.*wave64/);
  const shared = page.url();
  await page.goto("about:blank");
  await page.goto(shared);
  await expect(lines(page, "asm").first()).toHaveText("v_cmp_eq_u32 vcc, v0, v1 // a&b=c #1");
  await expect(page.locator("#snippet-bits h2")).toHaveText("v_cmp_eq_u32_e32 vcc, v0, v1");
});

test("the first instruction needs under 2 MB, and only its own target's tables", async ({ page }) => {
  const sent = new Map<string, number>();
  const server = createServer(({ url = "" }, response) => {
    const path = url.split("?")[0];
    const type = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" }[extname(path)];
    if (!type) return response.writeHead(404).end();
    const body = gzipSync(readFileSync(join(site, path)));
    sent.set(path, body.length);
    return response.writeHead(200, { "content-type": type, "content-encoding": "gzip" }).end(body);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const tables = join(site, "playground/tables");
  const [largest] = readdirSync(tables).sort((a, b) => statSync(join(tables, b)).size - statSync(join(tables, a)).size);
  const { port } = server.address() as AddressInfo;
  await page.goto(`http://127.0.0.1:${port}/playground/index.html?t=${basename(largest, ".js")}`);
  await expect(page.locator("#snippet-bits .bits")).toBeVisible();
  server.close();
  const total = [...sent.values()].reduce((sum, size) => sum + size);
  console.log(`${total} bytes for the first instruction, with ${largest}`);
  expect(total).toBeLessThan(2_000_000);
  expect([...sent.keys()].filter((path) => path.includes("tables"))).toEqual([`/playground/tables/${largest}`]);
});

for (const [name, text, line] of [
  ["saxpy.sm_90a.cubin", "LDG.E R0", "MOV R10, 0x7"],
  ["saxpy.gfx942.co", "v_cmp_gt_i32", "s_nop 3"],
  ["saxpy.gfx1100.co", "s_waitcnt", "s_nop 3"],
  ["sum.ia64.o", "[M", "[MII] nop.m 0\nnop.i 0\nnop.i 0"],
]) {
  test(`${name} is dropped, edited and downloaded with the bytes that asm gives`, async ({ page }) => {
    await page.goto(address("playground/index.html"));
    await drop(page, sample(name));
    expect(await download(page)).toEqual(readFileSync(sample(name)));
    await insertBefore(page, text, line);
    const expected = readFileSync(edited(sample(name), text, line));
    expect(expected).not.toEqual(readFileSync(sample(name)));
    expect(await download(page)).toEqual(expected);
  });
}

test("a fat library is rebuilt as replace would, or says that the code does not fit", async ({ page }) => {
  await page.goto(address("playground/index.html"));
  await drop(page, sample("libsaxpy.so"));
  await page.selectOption("#object", { index: (await page.locator("#object option").count()) - 1 });
  await settled(page);
  await page.selectOption("#object", { index: 0 });
  await settled(page);
  await insertBefore(page, "LDG.E R0", "NOP");
  const original = sample("saxpy.sm_90a.cubin");
  const cubin = edited(original, "LDG.E R0", "NOP");
  expect(await download(page, "#download-object")).toEqual(readFileSync(cubin));
  isaloom("replace", sample("libsaxpy.so"), original, cubin, "-o", scratch("patched.so"));
  expect(await download(page)).toEqual(readFileSync(scratch("patched.so")));

  const growth = Array.from({ length: 100 }, (_, line) => `MOV R10, ${line ** 4}`);
  await insertBefore(page, "LDG.E R0", growth.join("\n"));
  await page.click("#download");
  await expect(page.locator("#file-status.error")).toContainText("does not fit");
});

test("a kernel has its live registers, graph and stats", async ({ page }) => {
  await page.goto(address("playground/index.html"));
  await drop(page, sample("saxpy.zstd.fatbin"));
  await page.selectOption("#function", "saxpy");
  await expect(content(page, "source")).toContainText("saxpy:");
  await expect(lines(page, "source").filter({ hasText: "S2R" }).first()).toHaveAttribute("data-live", /R1/);
  await page.click("#views >> text=Graph");
  const { blocks } = JSON.parse(isaloom("cfg", sample("saxpy.sm_90a.cubin"), "-k", "saxpy", "--format", "json"));
  await expect(page.locator("#graph rect")).toHaveCount(blocks.length);
  await page.click("#views >> text=Stats");
  const { instructions } = JSON.parse(
    isaloom("stats", sample("saxpy.sm_90a.cubin"), "-k", "saxpy", "--format", "json"),
  );
  await expect(page.locator("#figures")).toContainText(`Instructions${instructions}:`);
  await expect(page.locator("#figures")).toContainText("Occupancy");
});

test("an unsafe edit is refused until it is repaired, even from another kernel's view", async ({ page }) => {
  const [path, text, line] = [sample("saxpy.gfx942.co"), "s_waitcnt lgkmcnt(0)", "s_mov_b32 s3, s8"];
  await page.goto(address("playground/index.html"));
  await drop(page, path);
  await insertBefore(page, text, line);
  await expect(page.locator("#source .cm-lintRange-error").first()).toContainText("s_mov_b32");
  await expect(page.locator("#download")).toBeDisabled();
  await page.selectOption("#function", { index: 1 });
  await settled(page);
  await expect(page.locator("#file-problems")).toContainText("missing-wait");
  await page.selectOption("#function", { index: 0 });
  await expect(content(page, "source")).toContainText(line);
  await page.check("#file-fix");
  await settled(page);
  expect(await download(page)).toEqual(readFileSync(edited(path, text, line, "--fix")));
});

test("a bad file gets a message, and names stay text", async ({ page }) => {
  await page.goto(address("playground/index.html"));
  const cubin = readFileSync(sample("saxpy.sm_90a.cubin"));
  for (const bytes of [Buffer.from(""), Buffer.from("plain text"), cubin.subarray(0, 3000)]) {
    writeFileSync(scratch("bad"), bytes);
    await drop(page, scratch("bad"));
    await expect(page.locator("#file-status.error")).not.toContainText("isaloom stopped");
  }
  const hostile = "<img src=x id=evil> ";
  writeFileSync(scratch("named"), cubin.toString("latin1").replaceAll("_ZN4demo5applyEPKiPf", hostile), "latin1");
  await drop(page, scratch("named"), "<img id=evil>.cubin");
  await expect(page.locator("#function option").first()).toHaveText(hostile.trim());
  await page.click("#views >> text=Graph");
  await expect(page.locator("#graph svg")).toBeVisible();
  await expect(page.locator("#evil")).toHaveCount(0);
});

test("a listing of 100,000 lines scrolls, and the page responds while it is assembled", async ({ page }) => {
  const body = Array.from({ length: 100_000 }, (_, line) => `v_add_u32 v${1 + (line % 7)}, ${line}, v0`);
  const path = edited(sample("saxpy.gfx942.co"), "s_load_dwordx2", body.join("\n"));
  await page.goto(address("playground/index.html"));
  await page.click("#file-tab");
  const pause = await page.evaluateHandle(() => {
    const pause = { longest: 0, last: performance.now() };
    setInterval(() => {
      pause.longest = Math.max(pause.longest, performance.now() - pause.last);
      pause.last = performance.now();
    }, 10);
    return pause;
  });
  const started = Date.now();
  await page.setInputFiles("#picker", path);
  await settled(page);
  const opened = Date.now();
  await insertBefore(page, "v_add_u32", "s_nop 1");
  const assembled = Date.now();
  const frames = await page.locator("#source .cm-scroller").evaluate(async (scroller) => {
    const times = [];
    for (let step = 1; step <= 200; step++) {
      const before = performance.now();
      scroller.scrollTop = (scroller.scrollHeight * step) / 200;
      await new Promise(requestAnimationFrame);
      times.push(performance.now() - before);
    }
    return times.sort((a, b) => a - b);
  });
  const [median, longest] = [frames[100], await pause.evaluate(({ longest }) => longest)].map(Math.round);
  console.log(
    `opened in ${opened - started} ms, edited in ${assembled - opened}; a frame ${median}, longest pause ${longest}`,
  );
  await expect(lines(page, "source").last()).toContainText("s_endpgm");
  expect(await lines(page, "source").count()).toBeLessThan(300);
  // These leave room for a busy machine. Work on the page's own thread would pause it for the whole of an edit.
  expect(median).toBeLessThan(100);
  expect(longest).toBeLessThan(Math.max(500, (opened - started) / 2));
});
