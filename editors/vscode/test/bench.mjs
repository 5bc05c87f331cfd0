// Times the extension in real VS Code, from the user's click or key to the frame that shows the result.
// Each row runs once, since the workbench must settle between them.
/* global addEventListener, document, requestAnimationFrame */
import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { loadavg } from "node:os";
import { join } from "node:path";
import { missing, Stage } from "./stage.mjs";
import { Workbench } from "./workbench.mjs";

if (missing) throw new Error(missing);
const stage = new Stage();

/** The clock runs in the page, since the driver's own polling is too coarse. */
async function time(page, name, selector, text, act) {
  await page.evaluate(
    ([selector, text]) => {
      let start;
      for (const type of ["pointerdown", "keydown"]) addEventListener(type, (event) => (start ??= event.timeStamp), { capture: true, once: true });
      const isShown = () => [...document.querySelectorAll(selector)].some((element) => element.textContent.includes(text));
      globalThis.elapsed = undefined;
      (function poll() {
        if (start && isShown()) globalThis.elapsed = performance.now() - start;
        else requestAnimationFrame(poll);
      })();
    },
    [selector, text],
  );
  await act();
  const elapsed = await page.waitForFunction(() => globalThis.elapsed, null, { polling: 500 });
  console.log(`${name.padEnd(44)} ${Math.round(await elapsed.jsonValue())} ms`);
}

/** The workbench goes on working for a while after it has loaded, opened or closed something. */
const settle = (page) => page.waitForTimeout(2000);

const rowLabels = ".part.sidebar .label-name";
const toasts = ".notification-toast";

/** Fills the input box that has this prompt, and returns the key that sends it. */
async function typed(editor, prompt, answer) {
  await editor.quickInput.getByText(prompt).waitFor();
  await editor.quickInput.locator("input[type=text]").fill(answer);
  return () => editor.page.keyboard.press("Enter");
}

async function timeCommand(editor, name, selector, text, title) {
  const row = await editor.offer(`AgentStack: ${title}`);
  await time(editor.page, name, selector, text, () => row.click());
}

async function timeAnswer(editor, name, text, answer) {
  const button = editor.dialog.getByRole("button", { name: answer });
  await button.waitFor();
  await time(editor.page, name, toasts, text, () => button.click());
}

async function tidy(editor) {
  await editor.command("View: Close All Editors");
  await editor.command("Notifications: Clear All Notifications");
  await settle(editor.page);
}

async function measureTree(editor, { projects, users, catalogActions }) {
  const { page } = editor;
  const expand = async (name, row, child) => {
    await time(page, name, rowLabels, child, () => editor.row(row).click());
    await editor.row(row).click();
  };
  await time(page, "First paint, with stats", ".part.sidebar .label-description", `${users.toLocaleString("en")} users`, () => editor.openView());
  await editor.row("Wallet").getByText("354.97").waitFor();
  await expand(`Expand ${projects} projects`, "Projects", "Lantern");
  await expand(`Browse ${catalogActions} actions`, "Actions", "assets");
  await time(page, `Expand ${users} users`, rowLabels, "player", () => editor.row("Users").click());
  await time(page, `One user of ${users}`, rowLabels, "Limits", () => editor.row(/player9013/).locator(".monaco-tl-twistie").click());
  await editor.row("Users").click();
}

async function measureLists(editor, { users }) {
  const { page } = editor;
  await timeCommand(editor, `Open ${users} users`, ".view-lines", "player", "List Users");
  await tidy(editor);
  await editor.command("AgentStack: Export…");
  await editor.pick("Users");
  await editor.pick("CSV");
  await time(page, `Export ${users} users`, toasts, "Exported", await typed(editor, "File to write", `${users}.csv`));
  await tidy(editor);
  const last = `player${9011 + users}@`;
  await editor.command("AgentStack: Find…");
  await editor.pick("Users");
  await time(page, `Find the last of ${users} users`, ".view-lines", last, await typed(editor, "Find the user", last));
  await tidy(editor);
}

async function measureData(editor, { dataMB }, paths) {
  const { page } = editor;
  await timeCommand(editor, `Open ${dataMB} MB of data`, ".view-lines", '"config"', "Edit Project Data");
  for (const count of [1, paths]) {
    await editor.command("Notifications: Clear All Notifications");
    await editor.text.click({ position: { x: 200, y: 5 } });
    // The keys go under the first top-level key.
    for (const key of ["ControlOrMeta+Home", "ArrowDown", "End"]) await page.keyboard.press(key);
    // Pasted, they are one edit. Typed, they would be thousands, and the save would wait for those.
    const keys = Array.from({ length: count }, (_, i) => `"key_${count}_${i}": 1,`).join("");
    await page.evaluate((text) => globalThis.navigator.clipboard.writeText(text), keys);
    await page.keyboard.press("ControlOrMeta+v");
    await editor.awaitUnsaved(true);
    await page.keyboard.press("ControlOrMeta+Home");
    await settle(page);
    await time(page, `Save ${count} of the paths of ${dataMB} MB`, toasts, `Saved ${count} change`, () => editor.save());
    await editor.awaitUnsaved(false);
  }
  await timeCommand(editor, `Undo ${paths} paths of ${dataMB} MB`, toasts, "Undid", "Undo Change");
  await tidy(editor);
}

/** The entries are those of the saves and the undo before it. */
async function measureHistory(editor, entries) {
  await time(editor.page, `Expand History of ${entries} entries`, rowLabels, "Save Data", () => editor.row("History").click());
  await editor.row("History").click();
}

async function measureRuns(editor, steps, rows) {
  const { page } = editor;
  const lens = (title) => page.locator(".codelens-decoration a", { hasText: title });
  await editor.openFile("steps.agentstack.json");
  await lens("Run all").waitFor();
  await time(page, `Run ${steps} steps`, ".view-lines", "success", () => lens("Run all").click());
  await tidy(editor);
  await editor.openFile("gift.agentstack.json");
  await lens("Run for each row").click();
  await editor.type("File of rows", "gift.csv");
  await timeAnswer(editor, `Run ${rows} rows, once confirmed`, `${rows} done`, /^Run/);
  await tidy(editor);
}

async function measureFiles(editor, { dataMB }, records) {
  await editor.page.keyboard.press("F1");
  await editor.quickInput.locator("input[type=text]").fill("local.json");
  const file = editor.quickInput.locator(".monaco-list-row", { hasText: "local.json" }).first();
  await file.waitFor();
  await time(editor.page, `Baseline: open ${dataMB} MB from a local file`, ".view-lines", '"config"', () => file.click());
  await tidy(editor);

  await timeCommand(editor, `Plan ${records} new records`, ".view-lines", "Record", "Plan Project Files");
  await editor.command("AgentStack: Apply Project Files");
  await timeAnswer(editor, `Apply ${records} new records, once confirmed`, `${records} added`, /^Apply/);
  await tidy(editor);
  rmSync(join(stage.folder, "harbor/agentstack"), { recursive: true });
  await editor.command("AgentStack: Pull Project Files");
  await time(editor.page, `Pull ${records} records`, toasts, "files added", await typed(editor, "Folder of", "agentstack"));
  await tidy(editor);
}

/** Writes the workspace's files, some of them with the command line. */
function writeFiles({ url, key }, steps, count) {
  const cwd = join(stage.folder, "harbor");
  const env = { ...stage.env, AGENTSTACK_BASE_URL: url, AGENTSTACK_API_KEY: key, AGENTSTACK_PROJECT_ID: "4107" };
  const run = (...args) => execFileSync(stage.program, args, { cwd, env, maxBuffer: Infinity, stdio: "pipe" });
  writeFileSync(join(cwd, "local.json"), run("get", "data"));
  rmSync(join(cwd, "agentstack"), { recursive: true, force: true });
  run("pull", "agentstack");
  run("tree", "actions"); // the emulator makes up its catalog at the first request
  const emails = ["email"];
  for (let i = 1; i <= count; i++) {
    stage.write(`harbor/agentstack/assets/${i}.json`, { name: `Record ${i}`, type: "item", price_usdt: "1" });
    emails.push(`player${9012 + i}@example.com`);
  }
  writeFileSync(join(cwd, "gift.csv"), emails.join("\n"));
  const params = { entity_kind: "user", entity_id: { from: "row.user_id" }, name: "Gift", duration_days: 7, effects: { gems: 5 } };
  stage.write("harbor/gift.agentstack.json", { steps: [{ action: "buffs.apply_temporary_effect", params }] });
  stage.write("harbor/steps.agentstack.json", { steps: Array(steps).fill({ action: "assets.list" }) });
}

try {
  await stage.start({ "agentstack-mcp.projectId": 4107, "workbench.editorLargeFileConfirmation": 1024 });
  const editor = new Workbench(await stage.open());
  await stage.profile.grantPermissions(["clipboard-read", "clipboard-write"]);
  await editor.status.waitFor();
  for (const scale of [1, 10]) {
    const size = { projects: 70 * scale, users: 4000 * scale, dataMB: scale, catalogActions: 950 * scale };
    const emulator = await stage.startEmulator(size);
    writeFiles(emulator, 5 * scale, 40 * scale);
    await emulator.control("POST", "latency", { requestMs: 80, stepMs: 5 });
    stage.write("data/Machine/settings.json", { "agentstack-mcp.baseUrl": emulator.url, "agentstack-mcp.apiKey": emulator.key });
    await editor.command("View: Show Explorer");
    await editor.reload();
    await editor.status.getByText("Harbor").waitFor();
    await settle(editor.page);
    await measureTree(editor, size);
    await measureData(editor, size, 30 * scale);
    await measureHistory(editor, 3);
    await measureLists(editor, size); // Find leaves Users expanded, which pushes History off the screen
    await measureRuns(editor, 5 * scale, 40 * scale);
    await measureFiles(editor, size, 40 * scale);
  }
} finally {
  await stage.stop();
}
console.log(`80 ms a request and 5 ms a step. Load average: ${loadavg().map((load) => load.toFixed(1)).join(" ")}`);
