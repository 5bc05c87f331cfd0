import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import type { Document } from "./generated";

export const scheme = "agentstack";

/**
 * Tells the daemon which read each buffer holds, and keeps the buffer's state for the next daemon. VS Code also
 * reads documents that it then does not show, so a read counts only once the buffer holds its text. An unsaved
 * buffer outlives its window, and all windows share one folder, so its state waits in a file named after its text.
 */
export class Buffers {
  private readonly reads = new Map<string, Document>();
  private readonly kept = new Map<string, { state: string; file?: string }>();
  /** The text of each buffer's last reload or merge, and where its undo history stands against that. */
  private readonly arrivals = new Map<string, { text: string; side: "before" | "at" | "after" }>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly context: vscode.ExtensionContext, private readonly daemon: Daemon) {
    daemon.listen("agentstack/document/keep", ({ uri, state }) => this.keep(uri, state));
    daemon.onDidChangeState((now) => now === "running" && this.kept.forEach(({ state }, uri) => daemon.notify("agentstack/document/restore", { uri, state })));
    context.subscriptions.push(
      vscode.workspace.onDidOpenTextDocument((buffer) => this.track(buffer)),
      vscode.workspace.onDidChangeTextDocument((change) => this.edited(change)),
      vscode.workspace.onDidSaveTextDocument((buffer) => (buffer.isDirty || this.isUndone(buffer.uri)) && this.arrive(buffer)),
      vscode.workspace.onDidCloseTextDocument((buffer) => buffer.isClosed && this.store(buffer)),
      vscode.window.onDidChangeWindowState(() => this.storeAll()), // another window may have taken a file over
      { dispose: () => this.storeAll() },
    );
    this.offer();
  }

  offer(uri?: string, read?: Document): void {
    if (uri && read) this.reads.set(uri, read);
    vscode.workspace.textDocuments.forEach((buffer) => this.track(buffer));
  }

  /** The daemon does not see every text, so each save tells it whether undo has gone back past the service's. */
  readonly isUndone = (uri: vscode.Uri): boolean => this.arrivals.get(uri.toString())?.side === "before";

  private arrive(buffer: vscode.TextDocument): void {
    if (buffer.uri.scheme === scheme) this.arrivals.set(buffer.uri.toString(), { text: buffer.getText(), side: "at" });
  }

  private edited({ document, reason, contentChanges }: vscode.TextDocumentChangeEvent): void {
    const arrival = contentChanges.length > 0 ? this.arrivals.get(document.uri.toString()) : undefined;
    if (arrival?.side === "at") arrival.side = reason === vscode.TextDocumentChangeReason.Undo ? "before" : "after";
    if (arrival && reason && document.getText() === arrival.text) arrival.side = "at";
    this.track(document);
  }

  private track(buffer: vscode.TextDocument): void {
    const uri = buffer.uri.toString();
    const [read, state] = [this.reads.get(uri), this.kept.get(uri)?.state];
    if (read && !buffer.isDirty && read.text === buffer.getText()) {
      this.reads.delete(uri);
      this.arrive(buffer);
      this.keep(uri, state ?? "");
      this.daemon.notify("agentstack/document/didLoad", { uri, version: read.version, isNew: buffer.version === 1 });
    } else if (state !== undefined) {
      this.keep(uri, state);
    } else if (buffer.uri.scheme === scheme && fs.existsSync(this.file(buffer))) {
      const stored = { state: fs.readFileSync(this.file(buffer), "utf8"), file: this.file(buffer) };
      this.kept.set(uri, stored);
      this.daemon.notify("agentstack/document/restore", { uri, state: stored.state });
    }
  }

  private keep(uri: string, state: string): void {
    this.kept.set(uri, { ...this.kept.get(uri), state });
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.storeAll(), 200);
  }

  private storeAll(): void {
    vscode.workspace.textDocuments.forEach((buffer) => this.store(buffer));
  }

  private store(buffer: vscode.TextDocument): void {
    const kept = this.kept.get(buffer.uri.toString());
    if (kept?.file) fs.rmSync(kept.file, { force: true });
    if (buffer.isClosed) {
      [this.kept, this.arrivals].forEach((held) => held.delete(buffer.uri.toString()));
    } else if (kept && (kept.file = buffer.isDirty ? this.file(buffer) : undefined)) {
      fs.mkdirSync(dirname(kept.file), { recursive: true });
      fs.writeFileSync(kept.file, kept.state, { mode: 0o600 });
    }
  }

  private file(buffer: vscode.TextDocument): string {
    const name = createHash("sha256").update(buffer.uri.toString()).update(buffer.getText()).digest("hex");
    return join((this.context.storageUri ?? this.context.globalStorageUri).fsPath, `${name}.state`);
  }
}
