// The playground's page: two tabs over one engine.

import { chooseTab, find } from "./dom";
import { Engine } from "./engine";
import { FileTab } from "./file";
import { SnippetTab } from "./snippet";

const engine = new Engine();
new SnippetTab(engine);
const fileTab = new FileTab(engine);
for (const tab of find("tabs").querySelectorAll("button")) tab.onclick = () => chooseTab(tab);

// A file may be dropped anywhere. An editor would otherwise take it as text.
const hasFile = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
addEventListener("dragover", (event) => hasFile(event) && event.preventDefault());
addEventListener(
  "drop",
  (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    event.stopPropagation();
    chooseTab(find("file-tab"));
    fileTab.open(file);
  },
  { capture: true },
);
