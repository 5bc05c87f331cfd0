import * as vscode from "vscode";
import { scheme } from "./buffers";
import { type Daemon, errorData } from "./daemon";
import type { Documents } from "./documents";
import { commandSubjects, type CommandResult } from "./generated";
import { asText, showFailure, showResult } from "./messages";
import { isNode, type Tree } from "./tree";

/** Hands every command to the daemon, which asks for whatever is missing. */
export class Commands {
  private readonly registered = new Set<string>();

  constructor(
    private readonly daemon: Daemon,
    private readonly documents: Documents,
    private readonly tree: Tree,
    private readonly subscriptions: vscode.Disposable[],
  ) {
    this.register(Object.keys(commandSubjects));
    daemon.onDidChangeState(() => this.register(daemon.commands));
    // A lens's title names the project.
    daemon.middleware.provideCodeLenses = async (document, token, next) => {
      const lenses = await next(document, token);
      return lenses?.map(({ range, command }) => new vscode.CodeLens(range, command && { ...command, title: asText(command.title) }));
    };
  }

  private register(ids: string[]): void {
    for (const id of ids.filter((id) => !this.registered.has(id))) {
      this.registered.add(id);
      this.subscriptions.push(vscode.commands.registerCommand(id, (...args: unknown[]) => this.run(id, args)));
    }
  }

  private async run(id: string, given: unknown[]): Promise<CommandResult | null> {
    // A menu passes the row or the file that it was opened on.
    const [first] = given;
    const args = isNode(first) ? (first.actions?.find((action) => action.command === id)?.arguments ?? []) : first instanceof vscode.Uri ? [] : given;
    const document = vscode.window.activeTextEditor?.document;
    const fromPalette = args.length === 0 && document?.uri.scheme === scheme ? [{ activeUri: document.uri.toString() }] : args;
    try {
      const result = commandSubjects[id] ? await this.runOn(document, id, args[0]) : await this.execute(id, fromPalette);
      if (result?.message) showResult(result.message);
      if (result?.reveal) await this.tree.reveal(result.reveal, !result.uri && !result.version);
      return result;
    } catch (error) {
      const choice = errorData(error)?.choice;
      void (choice && document ? this.documents.carryOut(document.uri, choice).catch(showFailure) : showFailure(error));
      return null;
    }
  }

  private async runOn(document: vscode.TextDocument | undefined, id: string, first: unknown): Promise<CommandResult | null> {
    const named = typeof first === "object" && first !== null ? first : { projectId: first };
    // Without a document, the daemon says what it needs.
    if ("uri" in named || !document) return this.execute(id, [named]);
    const [sent, isDocument] = [document.version, commandSubjects[id] === "document" && document.uri.scheme === scheme];
    const buffer = isDocument && { text: document.getText(), undone: this.documents.buffers.isUndone(document.uri) };
    const result = await this.execute(id, [{ ...named, uri: document.uri.toString(), ...buffer }]);
    if (result?.version && document.isDirty && document.version === sent) {
      // Only a save clears the tab's mark. This one finds nothing left to send.
      await document.save();
    }
    return result;
  }

  private execute(command: string, args: unknown[]): Promise<CommandResult | null> {
    return this.daemon.request("workspace/executeCommand", { command, arguments: args });
  }
}
