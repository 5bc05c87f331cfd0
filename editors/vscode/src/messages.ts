import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { errorData } from "./daemon";

/**
 * Keeps text from the service as text. VS Code draws `$(name)` as an icon and `[x](command:y)` as
 * a link, in many places that have no escape for them, so an invisible joiner breaks both forms.
 */
export function asText(text: string): string {
  return text.replace(/([$\]])\(/g, "$1\u2060(");
}

export function messageOf(error: unknown): string {
  return asText(error instanceof Error ? error.message : String(error));
}

/** A notification would run lines together, so several make a dialog. That cuts off a heading of over two lines. */
export function laidOut(message: string, modal = message.includes("\n")): [string, vscode.MessageOptions] {
  const [, heading = message, detail] = (modal && /^(.{1,80}?[.?:])\s([^]*)/.exec(message)) || [];
  return [heading, { modal, detail }];
}

export function showResult(message: string): void {
  // Only a notification with a button opens beyond one line, of some 60 characters.
  void vscode.window.showInformationMessage(...laidOut(asText(message)), ...(/^.{61,}$/.test(message) ? ["OK"] : []));
}

/** Shows a failure, with the daemon's remedy as a button. */
export async function showFailure(error: unknown): Promise<void> {
  if (error instanceof lsp.ResponseError && error.code === lsp.LSPErrorCodes.RequestCancelled) return;
  const remedy = errorData(error)?.command;
  const chosen = await vscode.window.showErrorMessage(...laidOut(messageOf(error)), ...(remedy ? [remedy.title] : []));
  if (remedy && chosen) {
    await vscode.commands.executeCommand(remedy.command, ...(remedy.arguments ?? []));
  }
}
