import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import type { Status } from "./generated";
import { asText } from "./messages";
import { setContext, viewId } from "./tree";

const troubles: Status["state"][] = ["offline", "unauthorized", "storeUnavailable"];

export function createStatusItem(daemon: Daemon): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "AgentStack";

  const draw = (icon: string, text: string, isTrouble: boolean, status?: Status): void => {
    item.text = `$(${icon}) ${asText(text)}`;
    item.tooltip = asText([item.name, status?.account, status?.command?.title].filter(Boolean).join("\n"));
    item.command = status?.command ?? `${viewId}.focus`;
    item.backgroundColor = isTrouble ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.show();
    setContext("signedIn", status !== undefined && status.state !== "signedOut");
    setContext("demo", status?.demo ?? false);
  };
  const show = (status: Status): void => {
    daemon.rememberDemo(status.demo);
    draw(status.busy ? "sync~spin" : "layers", status.text, troubles.includes(status.state), status);
  };

  daemon.listen("agentstack/didChangeStatus", show);
  daemon.onDidChangeState((state) => {
    setContext("state", state);
    if (state === "running") {
      daemon.request("agentstack/status", null).then(show, () => undefined);
    } else if (state !== "starting") {
      draw("layers", "AgentStack is not running", true);
    }
  });
  return item;
}
