/** An element of page.html. */
export function find<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** A new element. Strings among its children stay text. */
export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function messageOf(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

/** Marks one button of a tab list as chosen, and shows only the panel that it controls. */
export function chooseTab(tab: HTMLElement) {
  for (const other of tab.parentElement?.querySelectorAll("[role=tab]") ?? []) {
    other.ariaSelected = String(other === tab);
    find(other.getAttribute("aria-controls") ?? "").hidden = other !== tab;
  }
}
