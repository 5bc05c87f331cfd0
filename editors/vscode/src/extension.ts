import * as vscode from "vscode";
import { Buffers } from "./buffers";
import { registerChat } from "./chat";
import { Commands } from "./commands";
import { Daemon } from "./daemon";
import { Documents } from "./documents";
import { registerPrompts } from "./prompts";
import { createStatusItem } from "./status";
import { setContext, Tree, viewId } from "./tree";

const vendorExtension = "AgentStack.agentstack-mcp";

let running: Daemon | undefined;

export function activate(context: vscode.ExtensionContext): void {
  if (!vscode.extensions.getExtension(vendorExtension)) {
    running = start(context);
    return;
  }
  // Taking the shared command ids would break that extension, and with it the way to the user's key.
  setContext("state", "vendorEnabled");
  void vscode.window
    .showInformationMessage("AgentStack Sidecar is waiting, because the vendor's AgentStack extension is enabled too.", "How to Switch")
    .then((chosen) => chosen && vscode.commands.executeCommand(`${viewId}.focus`));
}

function start(context: vscode.ExtensionContext): Daemon {
  const { subscriptions } = context;
  const daemon = new Daemon(context);
  const tree = new Tree(daemon);
  registerPrompts(daemon, context.secrets);
  new Commands(daemon, new Documents(daemon, new Buffers(context, daemon), tree, subscriptions), tree, subscriptions);
  subscriptions.push(
    tree.view,
    createStatusItem(daemon),
    registerChat(daemon),
    vscode.commands.registerCommand("agentstack-sidecar.restart", () => daemon.restart()),
    vscode.commands.registerCommand("agentstack-sidecar.showLog", () => daemon.log.show()),
    // The view's title bar passes the focused row, and its button is for the whole tree.
    vscode.commands.registerCommand("agentstack-sidecar.refresh", () => vscode.commands.executeCommand("agentstack-mcp.refreshEcosystem")),
  );
  void daemon.restart();
  return daemon;
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
