import * as vscode from "vscode";
import { type Buffers, scheme } from "./buffers";
import { type Daemon, errorData } from "./daemon";
import type { Document, ErrorData } from "./generated";
import { messageOf, showFailure, showResult } from "./messages";
import type { Tree } from "./tree";

/** The service's side of a comparison. */
const theirScheme = "agentstack-service";
/** Opening a document asks for its title, its state and its text in turn. One read serves all three. */
const readSharedForMs = 2000;

/** The `agentstack:` documents, as files. */
export class Documents implements vscode.FileSystemProvider {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  private readonly known = new Map<string, { title: string; readOnly: boolean; mtime: number }>();
  private readonly reads = new Map<string, Promise<Document>>();
  private readonly savedByHand = new Set<string>();
  private readonly choices = new Map<string, ErrorData["choice"]>();

  constructor(private readonly daemon: Daemon, readonly buffers: Buffers, private readonly tree: Tree, subscriptions: vscode.Disposable[]) {
    subscriptions.push(
      vscode.workspace.registerFileSystemProvider(scheme, this, { isCaseSensitive: true }),
      vscode.workspace.registerTextDocumentContentProvider(theirScheme, {
        provideTextDocumentContent: async (uri) => (await this.read(uri.with({ scheme, query: "" }))).text,
      }),
      vscode.workspace.onWillSaveTextDocument(({ document, reason }) => {
        const isByHand = document.uri.scheme === scheme && reason === vscode.TextDocumentSaveReason.Manual;
        this.savedByHand[isByHand ? "add" : "delete"](document.uri.toString());
      }),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => this.carryOut(uri, this.choices.get(uri.toString())).catch(showFailure)),
      vscode.window.onDidChangeActiveTextEditor((editor) => this.focus(editor?.document.uri)),
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.focus(vscode.window.activeTextEditor?.document.uri)),
    );
    // A restored result's daemon is gone. A buffer outlives a restart of the extensions, and must then be read again.
    closeTabs(isResult);
    vscode.workspace.textDocuments.forEach(({ uri }) => uri.scheme === scheme && this.reload(uri));
    daemon.listen("agentstack/document/closeAll", ({ edited }) => {
      this.known.clear();
      closeTabs((uri, tab) => uri.scheme === scheme && (edited || !tab.isDirty));
    });
    daemon.listen("agentstack/document/didChange", ({ uri }) => this.reload(vscode.Uri.parse(uri)));
    daemon.middleware.window = {
      showDocument: async (params, token, next) => {
        const uri = vscode.Uri.parse(params.uri);
        if (uri.scheme !== scheme) return next(params, token);
        // The daemon would not wait for a slow read.
        this.show(uri).catch(showFailure);
        return { success: true };
      },
    };
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    if (!/\.(json|txt)$/.test(uri.path)) return { type: vscode.FileType.Directory, ctime: 0, mtime: 0, size: 0 };
    const { readOnly } = this.known.get(uri.toString()) ?? (await this.read(uri));
    // A size that never changes keeps VS Code's own conflict check out of the way. The daemon's is exact.
    const mtime = this.known.get(uri.toString())?.mtime ?? 0;
    return { type: vscode.FileType.File, ctime: 0, mtime, size: 0, permissions: readOnly ? vscode.FilePermission.Readonly : undefined };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const document = await this.read(uri);
    this.buffers.offer(uri.toString(), document);
    return Buffer.from(document.text);
  }

  async writeFile(uri: vscode.Uri, content: Uint8Array): Promise<void> {
    // package.json turns auto-save off for these documents. This holds where that is overridden,
    // and against other extensions, which can write to any URI.
    if (!this.savedByHand.delete(uri.toString())) {
      throw new Error("Nothing was sent. Only the Save command sends to AgentStack; auto-save does not.");
    }
    // Starting the debugger saves every tab, and VS Code reports that as done by hand.
    if (!isInActiveTab(uri) && !(await vscode.window.showWarningMessage(`Send your edits to ${this.title(uri)}?`, { modal: true }, "Send"))) {
      throw new Error("Nothing was sent.");
    }
    this.reads.delete(uri.toString());
    try {
      const text = new TextDecoder("utf-8", { fatal: true }).decode(content);
      const { message, reveal } = await this.daemon.request("agentstack/document/write", { uri: uri.toString(), text, undone: this.buffers.isUndone(uri) });
      showResult(message);
      if (reveal) this.tree.reveal(reveal, false).catch(showFailure);
    } catch (error) {
      if (!errorData(error)?.choice || !(await keepUnsaved(uri))) {
        throw new Error(messageOf(error), { cause: error });
      }
      this.choices.set(uri.toString(), errorData(error)?.choice);
    }
  }

  /** Does what the user chose at a conflict. VS Code reloads no buffer until its save has ended. */
  async carryOut(uri: vscode.Uri, choice: ErrorData["choice"]): Promise<void> {
    this.choices.delete(uri.toString());
    if (choice === "compare") {
      const theirs = uri.with({ scheme: theirScheme, query: String(Date.now()) });
      await vscode.commands.executeCommand("vscode.diff", theirs, uri, `${this.title(uri)}: on the service ↔ yours`);
    } else if (choice === "reload") {
      await this.read(uri); // VS Code says nothing if a reload fails
      await vscode.window.showTextDocument(uri);
      await vscode.commands.executeCommand("workbench.action.files.revert");
    }
    this.focus(uri);
  }

  private focus(uri?: vscode.Uri): void {
    if (uri?.scheme === scheme) this.daemon.notify("agentstack/document/didFocus", { uri: uri.toString() });
  }

  private async show(uri: vscode.Uri): Promise<void> {
    this.reload(uri);
    const { title } = await this.read(uri);
    // A preview gives way to the next one, and a result cannot be opened again.
    await vscode.commands.executeCommand("vscode.open", uri, isResult(uri) ? { preview: false } : {}, title);
  }

  /** Makes VS Code read the document again, which it does only for a buffer with no edits. */
  private reload(uri: vscode.Uri): void {
    this.reads.delete(uri.toString());
    Object.assign(this.known.get(uri.toString()) ?? {}, { mtime: Date.now() });
    this.changed.fire([{ type: vscode.FileChangeType.Changed, uri }]);
  }

  private read(uri: vscode.Uri): Promise<Document> {
    const key = uri.toString();
    const shared = this.reads.get(key);
    if (shared) return shared;
    const forget = (): boolean => this.reads.get(key) === read && this.reads.delete(key);
    const read = this.daemon.request("agentstack/document/read", { uri: key }).then(
      (document) => {
        this.known.set(key, { title: document.title, readOnly: document.readOnly, mtime: this.known.get(key)?.mtime ?? Date.now() });
        setTimeout(forget, readSharedForMs);
        return document;
      },
      (error: Error) => {
        forget();
        // A restored tab would say only that there was an unexpected error.
        if (errorData(error)?.kind === "unauthorized") {
          closeTabs((shown, tab) => shown.toString() === key && !tab.isDirty);
        }
        if (isInActiveTab(uri)) void showFailure(error);
        throw Object.assign(error, { message: messageOf(error) });
      },
    );
    this.reads.set(key, read);
    return read;
  }

  private readonly title = (uri: vscode.Uri): string => this.known.get(uri.toString())?.title ?? uri.path;

  watch = (): vscode.Disposable => vscode.Disposable.from();
  readDirectory = (): [] => [];
  createDirectory = refuse;
  delete = refuse;
  rename = refuse;
}

const isResult = (uri: vscode.Uri): boolean => uri.path.startsWith("/result/");

const uriOf = ({ input }: Partial<vscode.Tab> = {}): vscode.Uri | undefined =>
  input instanceof vscode.TabInputTextDiff ? input.modified : input instanceof vscode.TabInputText ? input.uri : undefined;

const isInActiveTab = (uri: vscode.Uri): boolean => uriOf(vscode.window.tabGroups.activeTabGroup.activeTab)?.toString() === uri.toString();

function closeTabs(matches: (uri: vscode.Uri, tab: vscode.Tab) => boolean): void {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => [uriOf(tab)].some((uri) => uri && matches(uri, tab)));
  // Cancel at the question about an edited tab would keep the clean ones open too.
  void vscode.window.tabGroups.close(tabs.filter((tab) => !tab.isDirty)).then(() => vscode.window.tabGroups.close(tabs.filter((tab) => tab.isDirty)));
}

/** A buffer that is edited during its save stays unsaved and open, with no error. So this types its first character again. */
async function keepUnsaved(uri: vscode.Uri): Promise<boolean> {
  const editor = (isInActiveTab(uri) && vscode.window.activeTextEditor) || (await vscode.window.showTextDocument(uri));
  const [{ version }, first] = [editor.document, new vscode.Range(editor.document.positionAt(0), editor.document.positionAt(1))];
  await editor.edit((edit) => edit.replace(first, editor.document.getText(first)), { undoStopBefore: false, undoStopAfter: false });
  return editor.document.uri.toString() === uri.toString() && editor.document.version > version;
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
