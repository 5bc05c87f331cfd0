import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import type { Daemon } from "./daemon";
import type { InputParams, InputResult } from "./generated";
import { asText, laidOut } from "./messages";

/** Answers the daemon's questions with the editor's own input boxes, pickers and dialogs. */
export function registerPrompts(daemon: Daemon, secrets: vscode.SecretStorage): void {
  daemon.answer("agentstack/prompt/input", input);

  daemon.answer("agentstack/prompt/pick", async ({ title, items }, token) => {
    const rows = items.map(({ id, label, description = "" }) => ({ id, label: asText(label), description: asText(description) }));
    const picked = await vscode.window.showQuickPick(rows, { title: asText(title), matchOnDescription: true }, token);
    return picked ? { id: picked.id } : null;
  });

  // A notification is easily missed while the command waits, so a confirmation is a dialog.
  daemon.answer("window/showMessageRequest", async ({ message, actions = [] }) => {
    const buttons = actions.map(({ title }) => ({ title, isCloseAffordance: title === "Cancel" }));
    const chosen = await vscode.window.showWarningMessage(...laidOut(message, true), ...buttons);
    return chosen ? { title: chosen.title } : null;
  });

  daemon.answer("agentstack/clipboard/write", async ({ text }) => vscode.env.clipboard.writeText(text).then(() => null));
  daemon.answer("agentstack/secretStorage/get", async ({ key }) => (await secrets.get(key)) ?? null);
  daemon.answer("agentstack/secretStorage/store", async ({ key, value = "" }) => secrets.store(key, value).then(() => null));
  daemon.answer("agentstack/secretStorage/delete", async ({ key }) => secrets.delete(key).then(() => null));

  showProgressAsNotifications(daemon);
}

/** showInputBox cannot open with a problem on show. */
function input({ title, prompt, value = "", secret, problem }: InputParams, token: vscode.CancellationToken): Promise<InputResult | null> {
  const box = vscode.window.createInputBox();
  // People leave the window to fetch a key, so the box stays open without the focus.
  Object.assign(box, { title: asText(title), prompt: asText(prompt), value, password: secret === true, ignoreFocusOut: true });
  box.validationMessage = problem && asText(problem);
  box.onDidChangeValue((typed) => typed !== value && (box.validationMessage = undefined));
  box.show();
  return new Promise<InputResult | null>((resolve) => {
    box.onDidAccept(() => resolve({ value: box.value }));
    box.onDidHide(() => resolve(null));
    token.onCancellationRequested(() => resolve(null));
  }).finally(() => void box.dispose());
}

/** The language client would put progress in the status bar, where a sign-in code and Cancel are out of sight. */
function showProgressAsNotifications(daemon: Daemon): void {
  const shown = new Map<lsp.ProgressToken, { progress: vscode.Progress<{ message: string }>; end: () => void }>();
  const end = (token: lsp.ProgressToken): void => {
    shown.get(token)?.end();
    shown.delete(token);
  };
  daemon.onDidChangeState(() => [...shown.keys()].forEach(end));
  daemon.middleware.handleWorkDoneProgress = (token, step, next) => {
    if (step.kind === "begin") {
      const options = { location: vscode.ProgressLocation.Notification, title: asText(step.title), cancellable: step.cancellable };
      void vscode.window.withProgress(options, (progress, cancellation) => {
        cancellation.onCancellationRequested(() => daemon.notify(lsp.WorkDoneProgressCancelNotification.method, { token }));
        return new Promise<void>((resolve) => shown.set(token, { progress, end: resolve }));
      });
    } else if (step.kind === "report") {
      shown.get(token)?.progress.report({ message: asText(step.message ?? "") });
    } else {
      end(token);
      next(token, step);
    }
  };
}
