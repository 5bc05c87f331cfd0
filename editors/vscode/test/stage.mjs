// Starts what a run needs, all on loopback and in one temporary folder: the emulator,
// code-server with the packaged extension, and Chromium.
import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

const run = promisify(execFile);
const extension = dirname(import.meta.dirname);
const repository = join(extension, "../..");

export const patience = 90_000;

function onPath(...names) {
  return names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name))).find(fs.existsSync);
}

// conda-forge's launcher runs whichever Node is on PATH, so its own Node is called directly.
const tools = join(repository, ".tools/code-server");
const codeServer = fs.existsSync(tools) ? [join(tools, "bin/node"), join(tools, "share/code-server/out/node/entry.js")] : [onPath("code-server")];
const browser = onPath("chromium", "chromium-browser", "google-chrome");

/** Why the editor cannot run here, if it cannot. */
export const missing = (!codeServer[0] && "code-server is not installed") || (!browser && "Chromium is not installed");

/** Waits until check stops throwing. */
export async function eventually(check) {
  for (const deadline = Date.now() + patience; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

async function lineMatching(child, pattern) {
  for await (const line of createInterface({ input: child.stdout })) {
    if (pattern.test(line)) {
      child.stdout.resume();
      return pattern.exec(line)[0];
    }
  }
  throw new Error(`${child.spawnfile} ended before it printed ${pattern}`);
}

function processes() {
  const table = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" });
  return [...table.matchAll(/^ *(\d+) +(\d+) (.*)/gm)].map(([, pid, parent, command]) => ({ pid: Number(pid), parent: Number(parent), command }));
}

function descendants(pid, all = processes()) {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

export class Stage {
  folder = fs.mkdtempSync(join(tmpdir(), "agentstack-vscode-"));
  program = join(this.folder, "agentstack-sidecar");
  children = [];

  async start(userSettings = {}) {
    await run("go", ["build", "-o", this.program, "./cmd/agentstack-sidecar"], { cwd: repository });
    // With a silent feed, a colleague's change arrives only when a step asks for it.
    this.emulator = await this.startEmulator({ silentFeed: true });
    this.env = {
      PATH: process.env.PATH,
      HOME: this.folder,
      EXTENSIONS_GALLERY: "{}",
      AGENTSTACK_SIDECAR_HOME: join(this.folder, "state"),
      AGENTSTACK_SECRET_STORE: "editor",
      // Even if no setting arrived, the daemon would not turn to the live service.
      AGENTSTACK_BASE_URL: this.emulator.url,
    };
    this.write("data/User/settings.json", {
      "workbench.startupEditor": "none",
      "workbench.secondarySideBar.defaultVisibility": "hidden",
      "workbench.colorTheme": "Dark Modern",
      "workbench.reduceMotion": "on",
      "remote.autoForwardPorts": false,
      "git.enabled": false,
      ...userSettings,
    });
    fs.mkdirSync(join(this.folder, "harbor"), { recursive: true });
    await this.install(await this.package(), await this.packageFolder(join(extension, "test/model")));
  }

  async startEmulator(options = {}) {
    const child = this.spawn([this.program, "emulator", "--json", "--options", JSON.stringify(options)], {});
    const emulator = JSON.parse(await lineMatching(child, /^\{.*/));
    emulator.control = async (method, route, body) => {
      const reply = await fetch(new URL(`/_emulator/${route}`, emulator.url), { method, headers: { "X-API-Key": emulator.key }, body: JSON.stringify(body) });
      if (!reply.ok) throw new Error(`${method} ${route}: ${await reply.text()}`);
      return reply.json();
    };
    return emulator;
  }

  async package() {
    const vsix = join(this.folder, "extension.vsix");
    await run(process.execPath, [join(extension, "scripts/package.mjs"), this.program, vsix]);
    return vsix;
  }

  async packageFolder(cwd) {
    const vsix = join(this.folder, "helper.vsix");
    const flags = ["--no-dependencies", "--allow-missing-repository", "--skip-license"];
    await run(join(extension, "node_modules/.bin/vsce"), ["package", "--out", vsix, ...flags], { cwd });
    return vsix;
  }

  codeServer(...args) {
    return [...codeServer, "--user-data-dir", join(this.folder, "data"), "--extensions-dir", join(this.folder, "extensions"), ...args];
  }

  async install(...packages) {
    const [command, ...args] = this.codeServer("--force", ...packages.flatMap((vsix) => ["--install-extension", vsix]));
    await run(command, args, { env: this.env });
  }

  /** Starts the editor, and returns its page. */
  async open() {
    const off = ["telemetry", "update-check", "workspace-trust", "getting-started-override", "proxy"].map((name) => `--disable-${name}`);
    this.server = this.spawn(this.codeServer("--bind-addr", "127.0.0.1:0", "--auth", "none", ...off), this.env);
    this.url = await lineMatching(this.server, /http:\/\/127\.0\.0\.1:\d+/);
    this.browser = await chromium.launch({
      executablePath: browser,
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
    this.profile = await this.browser.newContext({ viewport: { width: 1280, height: 720 } });
    return this.openWindow();
  }

  async openWindow() {
    const page = await this.profile.newPage();
    page.setDefaultTimeout(patience);
    page.on("dialog", (dialog) => dialog.accept());
    await page.goto(`${this.url}/?folder=${join(this.folder, "harbor")}`);
    return page;
  }

  write(path, value) {
    fs.mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    fs.writeFileSync(join(this.folder, path), JSON.stringify(value, null, 2));
  }

  spawn([command, ...args], env) {
    const child = spawn(command, args, { env, stdio: ["ignore", "pipe", "ignore"] });
    this.children.push(child);
    return child;
  }

  /** The running copies of the program that was installed with this run's extension. */
  daemons() {
    return processes().filter(({ command }) => command.startsWith(join(this.folder, "extensions")));
  }

  async stop() {
    await this.browser?.close();
    // An extension host would outlive code-server, waiting for its window to come back.
    const helpers = descendants(this.server?.pid).map(({ pid }) => String(pid));
    await Promise.all(this.children.map((child) => child.kill() && once(child, "exit")));
    spawnSync("kill", ["-KILL", ...helpers]);
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}
