// One user's journey through the packaged extension in real VS Code. Each step starts where the last one ended.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, missing, Stage } from "./stage.mjs";
import { Workbench } from "./workbench.mjs";

const stage = new Stage();
const userSettings = { "files.autoSave": "afterDelay", "files.autoSaveDelay": 100 };
const oddName = "$(bug) [click](command:workbench.action.openSettings) <b>x</b>";
let page, editor, second, old, otherService;

const control = (...request) => stage.emulator.control(...request);
const writes = async () => (await control("GET", "writes")).total;
const config = (key) => control("GET", `data/4107?path=config.${key}`);
const colleagueSets = (key, value) => control("PUT", `data/4107?path=config.${key}`, value);
const isRunning = ({ pid }) => stage.daemons().some((daemon) => daemon.pid === pid);
const storedBases = () => readdirSync(join(stage.folder, "data"), { recursive: true }).filter((path) => /agentstack-sidecar.[0-9a-f]{64}\.state$/.test(path));

async function start() {
  await stage.start(userSettings);
  otherService = await stage.startEmulator();
  stage.write("harbor/.vscode/settings.json", {
    "agentstack-mcp.baseUrl": otherService.url,
    "agentstack-mcp.apiKey": otherService.key,
    "agentstack-mcp.programPath": join(stage.folder, "harbor/no-such-program"),
  });
  stage.write("harbor/notes.json", { note: "draft" });
  writeFileSync(join(stage.folder, "harbor/stats.agentstack.json"), '{"steps": [{"id": "stats", "action": "projects.get_stats",},],}');
  const positional = { command: "agentstack-mcp.executeSchedulerTask", args: [4107, "task_nightly_report"] };
  const raw = { action: "projects.patch_data", params: '{"path":"config.banner","value":"Ahoy"}', confirm: true };
  stage.write("data/User/keybindings.json", [
    { key: "f7", command: "runCommands", args: { commands: [positional] } },
    { key: "f8", command: "agentstack-mcp.runAction", args: raw },
  ]);
  page = await stage.open();
  editor = new Workbench(page);
}

/** Waits for something to show. With SCREENSHOTS set to a folder, it also saves a picture there. */
async function shot(name, shown) {
  await shown?.waitFor();
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

async function saveAndSee(theme) {
  await editor.save();
  await editor.awaitUnsaved(false);
  assert.equal(await config("theme"), theme);
}

const steps = {
  async "the welcome view offers the ways in, and nothing is sent"() {
    await editor.openView();
    await editor.sidebar.getByRole("button", { name: "Try the Demo" }).waitFor();
    assert.equal((await control("GET", "requests")).count, 0);
  },

  async "the demo outlasts a reload, until it is left"() {
    await editor.sidebar.getByRole("button", { name: "Try the Demo" }).click();
    await editor.status.getByText("· demo").waitFor();
    await editor.reload();
    await editor.status.getByText("· demo").waitFor();
    await editor.command("AgentStack: Leave the Demo");
    await editor.status.getByText("Signed out").waitFor();
    await editor.reload();
    await editor.status.getByText("Signed out").waitFor();
  },

  async "a key is pasted in secret, and a wrong one is asked for again"() {
    await editor.sidebar.getByText("paste an API key").click();
    const field = editor.quickInput.locator("input[type=password]");
    await field.fill("ask_not_a_key_0123456789");
    await field.press("Enter");
    await editor.quickInput.getByText("Unauthorized").waitFor();
    await field.fill(stage.emulator.key);
    await field.press("Enter");
    await editor.row("demo@example.com").waitFor();
  },

  async "a click selects a project"() {
    await editor.row("Harbor").click();
    await editor.status.getByText("Harbor (4107)").waitFor();
    await editor.row("Summary").getByText("250 users").waitFor();
  },

  async "a click on a task opens it, and it runs only after a confirmation"() {
    await editor.row("Scheduler").click();
    await editor.row("Nightly report").click();
    await editor.tab.getByText("Nightly report · Harbor (4107)").waitFor();
    await page.keyboard.press("F7");
    await editor.dialog.getByText('Run the task "Nightly report" in Harbor (4107)?').waitFor();
    await editor.answer("Cancel");

    await editor.row("Nightly report").hover();
    await editor.row("Nightly report").getByRole("button", { name: "Run Task Now" }).click();
    await editor.dialog.waitFor();
    assert.equal(await writes(), 0);
    await editor.answer("Run");
    await editor.notification("Started the task").waitFor();
    assert.equal(await writes(), 1);
  },

  async "a user is found far down, and gets a buff from their tab"() {
    await editor.command("AgentStack: Find…");
    await editor.pick("Users");
    await editor.type("Find the user", "player9250");
    await editor.tab.getByText("player9250@example.com").waitFor();
    await shot("reveal", editor.row(/player9250/).and(page.locator(".selected")));
    await editor.command("AgentStack: Grant Buff");
    await editor.type("Name of the buff for player9250", "Sorry");
    await editor.type("How many days", "3");
    await editor.type("Its effects", '{"xp": 2}');
    await editor.row("Sorry").click();
    await eventually(async () => {
      await page.keyboard.press("ArrowLeft"); // up to Users, whose rows would push the others out of sight
      assert.equal(await editor.row("Users").getAttribute("aria-expanded", { timeout: 100 }), "false");
    });
  },

  async "a refusal is a row"() {
    await editor.status.click();
    await editor.pick("Quarry");
    await editor.row("Scheduler").getByText("no access").waitFor();
    await editor.row("Scheduler").click();
    await editor.row(/^Insufficient permissions for scheduler in this project/).waitFor();
    await editor.command("AgentStack: Switch Project");
    await editor.pick("Harbor");
    await editor.row("Summary").getByText("250 users").waitFor();
  },

  async "a save sends the edit, and spares a colleague's"() {
    await editor.row("Settings").click();
    await editor.tab.getByText("Settings · Harbor (4107)").waitFor();
    await editor.retype("dark", "light");
    await editor.text.locator("..").locator(".squiggly-info").first().waitFor();
    await colleagueSets("max_players", 99);
    await saveAndSee("light");
    await editor.text.getByText("99").waitFor();
  },

  async "a conflict is compared, the rest is merged, and a third value saves"() {
    await colleagueSets("theme", "sepia");
    await colleagueSets("max_players", 88);
    await editor.retype("light", "ocean");
    await editor.save();
    await shot("conflict", editor.dialog);
    await editor.answer("Compare");
    await page.locator(".editor.original").getByText("sepia").waitFor();
    await editor.text.getByText("88").waitFor();
    await editor.awaitUnsaved(true);
    assert.equal(await editor.notification("Failed to save").count(), 0);
    await shot("compare");
    await editor.retype("ocean", "lagoon");
    await saveAndSee("lagoon");
    await editor.command("View: Close Editor");
    await editor.tab.getByText(/^Settings · Harbor \(4107\) · 127[\d.:]+$/).waitFor();
  },

  async "a reload on closing can be undone, and that takes nothing back unasked"() {
    await colleagueSets("theme", "forest");
    await colleagueSets("support_email", "help@example.com");
    await editor.retype("lagoon", "desert");
    await editor.command("View: Close Editor");
    await editor.dialog.getByRole("button", { name: "Save", exact: true }).click();
    await editor.answer("Reload");
    await editor.text.getByText("help@example.com").waitFor();
    await editor.awaitUnsaved(false);
    await page.keyboard.press("ControlOrMeta+z");
    await editor.text.getByText("desert").waitFor();
    await editor.save();
    await editor.dialog.getByText("config.support_email").waitFor();
    await shot("take-back");
    await editor.answer("Keep Theirs");
    await editor.text.getByText("help@example.com").waitFor();
    assert.deepEqual([await config("theme"), await config("support_email")], ["desert", "help@example.com"]);
  },

  async "an undo and a raw action reach the open buffer"() {
    await editor.command("AgentStack: Undo Change");
    await editor.text.getByText("forest").waitFor();
    await page.keyboard.press("F8");
    await page.locator(".tab", { hasText: "projects.patch_data" }).waitFor();
    await page.locator(".tab", { hasText: "Settings · Harbor" }).click();
    await editor.text.getByText("Ahoy").waitFor();
    assert.equal(await page.locator(".tab .italic", { hasText: "projects.patch_data" }).count(), 0);
  },

  async "auto-save sends nothing, and the edit stays marked"() {
    await control("POST", "reset");
    [old] = stage.daemons();
    second = new Workbench(await stage.openWindow());
    await second.status.getByText("Harbor (4107)").waitFor();
    await editor.retype("forest", "winter");
    // A file that is edited later and saved by itself shows that auto-save has had its turn.
    await editor.openFile("notes.json");
    await editor.retype("draft", "final");
    await eventually(() => assert.match(readFileSync(join(stage.folder, "harbor/notes.json"), "utf8"), /final/));
    await page.locator(".tab.dirty", { hasText: "Settings · Harbor" }).click();
    assert.equal(await writes(), 0);
    assert.equal(await editor.notification("Failed to save").count(), 0);
  },

  async "the unsent edit, its base and the key survive a reload and a second window, and the old daemon does not"() {
    assert.equal(storedBases().length, 1);
    await colleagueSets("max_players", 77);
    await second.command("AgentStack: Edit Project Settings");
    await second.text.getByText("77").waitFor();
    await second.page.close({ runBeforeUnload: true });
    await editor.reload();
    await editor.text.getByText("winter").waitFor();
    await editor.awaitUnsaved(true);
    await editor.status.getByText("Harbor (4107)").waitFor();
    await editor.openView();
    await page.locator(".tab", { hasText: "projects.patch_data" }).waitFor({ state: "detached" });
    assert.equal(await writes(), 0);
    await editor.text.click();
    await shot("restored", page.locator(".squiggly-info").nth(1));
    await saveAndSee("winter");
    assert.equal(await config("max_players"), 77);
    await eventually(() => assert.deepEqual([storedBases(), isRunning(old), stage.daemons().length], [[], false, 1]));
  },

  async "the workspace's own URL and key were never used"() {
    assert.equal((await otherService.control("GET", "requests")).count, 0);
  },

  async "auto-save sends nothing even when it is forced on for these documents"() {
    await control("POST", "reset");
    await editor.retype("winter", "autumn");
    stage.write("harbor/.vscode/settings.json", { "[agentstack-data]": { "files.autoSave": "afterDelay" } });
    await editor.notification("auto-save does not").waitFor();
    await editor.awaitUnsaved(true);
    assert.equal(await writes(), 0);
  },

  async "a killed daemon comes back, and the edit still saves"() {
    const [killed] = stage.daemons();
    process.kill(killed.pid, "SIGKILL");
    await eventually(() => assert.ok(stage.daemons().some(({ pid }) => pid !== killed.pid)));
    await colleagueSets("theme", "spring");
    await editor.command("AgentStack: Save Project Settings");
    await editor.answer("Keep Mine");
    await editor.awaitUnsaved(false);
    assert.equal(await config("theme"), "autumn");
    assert.equal(await writes(), 1);
    await editor.row("Summary").getByText("250 users").waitFor();
  },

  async "an undo past a reload that no daemon saw takes nothing back unasked"() {
    await colleagueSets("banner", "Theirs");
    await editor.sidebar.hover();
    await editor.sidebar.getByRole("button", { name: "Refresh" }).first().click();
    await editor.text.getByText("Theirs").waitFor();
    stage.write("data/Machine/settings.json", { "agentstack-mcp.programPath": join(stage.folder, "no-such-program") });
    await editor.sidebar.getByText("was not found").waitFor();
    await editor.text.click();
    await page.keyboard.press("ControlOrMeta+z");
    await editor.retype("Ahoy", "Avast");
    stage.write("data/Machine/settings.json", {});
    await editor.row("Summary").waitFor();
    await editor.save();
    await editor.dialog.getByText("config.banner").waitFor();
    await editor.answer("Keep Theirs");
    await editor.text.getByText("Theirs").waitFor();
    assert.equal(await config("banner"), "Theirs");
  },

  async "Save All asks before it sends a document that is out of sight"() {
    await editor.retype("autumn", "summer");
    await editor.openFile("stats.agentstack.json");
    await editor.command("File: Save All Files");
    await editor.dialog.getByText("Send your edits to Settings · Harbor (4107)").waitFor();
    assert.equal(await config("theme"), "autumn");
    await editor.answer("Send");
    await eventually(async () => assert.equal(await config("theme"), "summer"));
  },

  async "a runbook runs from its lens"() {
    await shot("runbook", page.locator(".codelens-decoration a").first());
    assert.equal(await page.locator(".squiggly-warning, .squiggly-error").count(), 0);
    await page.locator(".codelens-decoration a", { hasText: "Harbor" }).first().click();
    await editor.text.getByText("128430").waitFor();
  },

  async "text from the service stays text"() {
    await editor.command("AgentStack: Rename Project");
    await editor.type("New name", oddName);
    const notification = editor.notification("is now called");
    for (const place of [notification.locator(".notification-list-item-message"), editor.status, editor.row(/click/)]) {
      await eventually(async () => assert.ok((await place.textContent()).replaceAll("\u2060", "").includes(oddName)));
    }
    await editor.status.click();
    await editor.quickInput.getByText("click").waitFor();
    assert.equal(await page.locator(".codicon-bug, .notification-list-item-message a").count(), 0);
    await page.keyboard.press("Escape");
  },

  async "@agentstack lists the projects"() {
    await editor.command("Chat: New Chat Editor");
    const answer = await editor.chat("@agentstack list my projects");
    await answer.getByRole("cell", { name: "Lantern" }).waitFor();
    assert.ok((await answer.locator("table").textContent()).includes(oddName));
    assert.equal(await answer.locator("table").locator("a, b, .codicon-bug").count(), 0);
  },

  async "a model completes a tool call, and its write asks first"() {
    let answer = await editor.chat("call agentstack_get_projects {}");
    await answer.getByText("The tool said").waitFor();
    await answer.getByText("Quarry").waitFor();

    await control("POST", "reset");
    const input = { action: "scheduler.execute_task", params: { task_id: "task_nightly_report" } };
    answer = await editor.chat(`call agentstack_execute ${JSON.stringify(input)}`);
    await editor.answer("Cancel");
    await answer.getByText("The tool said").waitFor();
    assert.equal(await writes(), 0);
  },

  async "a missing program is explained, and mending the setting is enough"() {
    stage.write("data/Machine/settings.json", { "agentstack-mcp.programPath": join(stage.folder, "no-such-program") });
    await editor.sidebar.getByText("was not found").waitFor();
    stage.write("data/Machine/settings.json", {});
    await editor.row("Summary").waitFor();
  },

  async "signing out closes the documents"() {
    await editor.command("AgentStack: Sign Out");
    await page.locator(".tab", { hasText: "(4107)" }).first().waitFor({ state: "detached" });
  },

  async "no daemon outlives an editor that is killed"() {
    const [daemon] = stage.daemons();
    stage.write("vendor/package.json", { name: "agentstack-mcp", publisher: "AgentStack", version: "0.0.1", engines: { vscode: "*" }, files: ["package.json"] });
    await stage.install(await stage.packageFolder(join(stage.folder, "vendor")));
    process.kill(daemon.parent, "SIGKILL");
    await eventually(() => assert.ok(!isRunning(daemon)));
  },

  async "beside an extension with the vendor's id, it says how to switch"() {
    await editor.reload();
    await editor.sidebar.getByText("Copy your key from it first").waitFor();
    await eventually(() => assert.deepEqual(stage.daemons(), []));
  },
};

test("a journey in VS Code", { skip: !process.env.CI && missing }, async (t) => {
  assert.ok(!missing, missing);
  t.after(() => stage.stop());
  await start();
  for (const [name, step] of Object.entries(steps)) {
    let passed = false;
    await t.test(name, async () => {
      await step();
      passed = true;
    });
    if (!passed) {
      const path = `${stage.folder}-failure.png`;
      await page.screenshot({ path });
      assert.fail(`The later steps were not run. The window is in ${path}`);
    }
  }
});
