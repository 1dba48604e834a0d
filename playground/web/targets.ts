import { find } from "./dom";
import type { TargetInfo } from "./protocol";

export const targets: TargetInfo[] = JSON.parse(find("app").dataset.targets ?? "[]");

export function targetNamed(name: string | null): TargetInfo | undefined {
  return targets.find((target) => target.names.includes(name ?? ""));
}

export function pageOf(target: TargetInfo, mnemonic: string): string {
  const file = Object.hasOwn(target.pages, mnemonic) ? target.pages[mnemonic] : mnemonic;
  return `../${target.family}/mnemonics/${file}.html?t=${target.file}`;
}
