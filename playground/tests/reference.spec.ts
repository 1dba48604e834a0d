import { expect, type Page } from "@playwright/test";
import { address, test } from "./common";

const results = (page: Page) => page.locator("#results a");
const shownForms = (page: Page) => page.locator("main section:visible");
const shownTargets = (page: Page) =>
  shownForms(page).evaluateAll((forms) => forms.map((form) => form.dataset.t?.split(" ")));

/** Each query, and what must be among so many of its first results. */
const SEARCHES: [string, number, string[]][] = [
  ["fused multiply add", 4, ["FFMA", "fmadd32", "fma", "v_fma_f32"]],
  ["shuffle", 4, ["SHFL", "ds_bpermute_b32"]],
  ["wgmma", 1, ["HGMMA"]],
  ["ldtram", 1, ["LDTRAM"]],
  ["LDTR", 1, ["LDTRAM"]],
  ["@P0 LDG.E R0, [R2]", 1, ["LDG"]],
  ["/*0070*/ [B------:R-:W3:-:S01] @!UP1 IMAD.WIDE R2, R9, 0x4, R2 ;", 1, ["IMAD"]],
  ["\tv_add_f32_e64 v0, v1, v2 // 000000001900: D1010000", 1, ["v_add_f32"]],
  ["(p6) ld8 r1=[r2]", 1, ["ld8"]],
  ["scratch_load_dword", 2, ["scratch_load_dword", "scratch_load_b32"]],
  ["v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[0:3]", 2, ["v_mfma_f32_4x4x4_16b_f16"]],
  ["how to load from shared memory", 4, ["LDS"]],
  ["counting bits", 8, ["POPC"]],
  ["H100", 1, ["sm_90a"]],
];

test("one search finds instructions of every target", async ({ page }) => {
  await page.goto(address("legend.html"));
  for (const [query, count, names] of SEARCHES) {
    await page.fill("#search", query);
    const first = async () => (await results(page).allTextContents()).slice(0, count);
    await expect.poll(first, { message: query, timeout: 5000 }).toEqual(expect.arrayContaining(names));
  }
  for (const query of ["<img src=x onerror=throw(1)>zzz", "__proto__", "((("]) {
    await page.fill("#search", query);
    await expect(page.locator("#results p")).toHaveText(/found|matches/);
    await expect(page.locator("#results img")).toHaveCount(0);
  }
});

test("every kind of page has the search, and the keys work it", async ({ page }) => {
  for (const path of ["index", "amd/index", "agx/semantics", "agx/mnemonics/stop", "playground/index"]) {
    await page.goto(address(`${path}.html`));
    await page.keyboard.press("/");
    await page.keyboard.type("wgmma");
    await page.keyboard.press("Enter");
    await expect(page.locator("h1")).toHaveText("HGMMA");
  }
});

test("a search from a target opens that target's forms, whose fields light their bits", async ({ page }) => {
  await page.goto(address("nvidia/targets/sm_90a.html"));
  await page.fill("#search", "ldtram");
  await results(page).first().click();
  await expect(page.locator("#target")).toHaveValue("sm_90a");
  for (const targets of await shownTargets(page)) expect(targets).toContain("sm_90a");
  await shownForms(page).locator("h2 b", { hasText: /^UR$/ }).hover();
  await expect(page.locator(".bits .lit")).toHaveAttribute("data-h", "29");
  await expect(page.locator(".bits .lit")).toHaveAttribute("data-l", "24");
});

test("the address holds the target, the form and the query", async ({ page }) => {
  await page.goto(address("nvidia/mnemonics/LDG.html?t=sm_90a"));
  await page.selectOption("#target", "sm_120a");
  const form = shownForms(page).last();
  const [id, forms] = [await form.getAttribute("id"), await shownTargets(page)];
  await form.locator("a.key").click();
  await expect(page).toHaveURL(/t=sm_120a#./);
  const copied = page.url();
  await page.fill("#search", "shuffle");
  await expect(page).toHaveURL(/q=shuffle/);
  const withQuery = page.url();

  await page.goto(address("index.html"));
  await page.goto(copied);
  await expect(page.locator("#target")).toHaveValue("sm_120a");
  expect(await shownTargets(page)).toEqual(forms);
  await expect(page.locator(`[id="${id}"] h2`)).toBeInViewport();
  await page.goto(withQuery);
  await expect(page.locator("#search")).toHaveValue("shuffle");
  await expect(results(page).first()).toHaveText("SHFL");
});

test("Back restores the target and the query", async ({ page }) => {
  const expectTarget = async (target: string) => {
    await expect(page.locator("#target")).toHaveValue(target);
    const shown = await shownTargets(page);
    expect(shown.length).toBeGreaterThan(0);
    for (const targets of shown) expect(targets).toContain(target);
  };
  await page.goto(address("nvidia/mnemonics/LDG.html?t=sm_90a"));
  await page.selectOption("#target", "sm_120a");
  await page.click("header >> text=Legend");
  await expect(page.locator("h1")).toHaveText("How to read a page");
  await page.goBack();
  await expectTarget("sm_120a");
  await page.goBack();
  await expectTarget("sm_90a");

  await page.fill("#search", "wgmma");
  await results(page).first().click();
  await expect(page.locator("h1")).toHaveText("HGMMA");
  await page.goBack();
  await expect(results(page).first()).toHaveText("HGMMA");
  await page.press("#search", "Escape");
  await expectTarget("sm_90a");
});

test("links lead to other names, to functions and to the playground", async ({ page }) => {
  await page.goto(address("amd/mnemonics/scratch_load_dword.html"));
  await page.click(".names >> text=scratch_load_b32");
  await expect(page.locator("h1")).toHaveText("scratch_load_b32");
  await page.goto(address("nvidia/mnemonics/HMMA.html?t=sm_80"));
  await page.click(".semantics >> text='mma'");
  await expect(page.locator("#mma + pre")).toBeInViewport();
  await page.goBack();
  const bytes = await shownForms(page).first().locator("pre small").innerText();
  await shownForms(page).first().getByText("Try it").click();
  await expect(page.locator("#snippet-target")).toHaveValue("sm_80");
  await expect(page.locator("#hex .cm-content")).toHaveText(bytes);
});

const CROWDED_PAGES = [
  "index.html",
  "legend.html",
  "index.html?q=v_mfma_scale",
  "nvidia/index.html",
  "nvidia/semantics.html",
  "nvidia/mnemonics/UTCHMMA.html",
  "nvidia/mnemonics/HGMMA.html",
  "nvidia/mnemonics/HMMA.html",
  "nvidia/mnemonics/F2FP.html",
  "agx/mnemonics/texture_sample.html",
  "amd/targets/gfx1250.html",
  "amd/mnemonics/image_sample.html",
  "amd/mnemonics/v_mfma_scale_f32_32x32x64_f8f6f4.html",
  "itanium/index.html",
  "itanium/mnemonics/mov.html",
  "playground/index.html",
];

for (const width of [390, 760, 1280]) {
  test(`at ${width} px nothing scrolls sideways and no label is cut off`, async ({ page }) => {
    await page.setViewportSize({ width, height: 800 });
    for (const path of CROWDED_PAGES) {
      await page.goto(address(path));
      if (path.includes("?q=")) await results(page).first().waitFor();
      if (path.startsWith("playground")) await page.locator(".bits").waitFor();
      const found = await page.evaluate(() => {
        for (const details of document.querySelectorAll("details")) details.open = true;
        const labels = [...document.querySelectorAll(".bits u")];
        const cut = labels.filter((label) => label.scrollWidth > (label.parentElement?.offsetWidth ?? 0));
        return { width: document.documentElement.scrollWidth, cut: cut.map((label) => label.textContent) };
      });
      expect.soft(found, path).toEqual({ width, cut: [] });
      await expect(page.locator("header >> text=Legend")).toBeInViewport();
    }
  });
}
