import * as vscode from "vscode";
import type { Daemon } from "./daemon";
import type { Node } from "./generated";

export const viewId = "agentstack-sidecar.tree";

const states = {
  leaf: vscode.TreeItemCollapsibleState.None,
  collapsed: vscode.TreeItemCollapsibleState.Collapsed,
  expanded: vscode.TreeItemCollapsibleState.Expanded,
};

/** Sets a key that the view's `when` clauses in package.json read. */
export function setContext(key: "state" | "welcome" | "signedIn" | "demo", value: string | boolean): void {
  void vscode.commands.executeCommand("setContext", `agentstack-sidecar.${key}`, value);
}

export function isNode(value: unknown): value is Node {
  return typeof value === "object" && value !== null && "kind" in value && "state" in value;
}

export class Tree implements vscode.TreeDataProvider<Node> {
  private readonly changed = new vscode.EventEmitter<Node[] | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  /** The nodes whose children were drawn. VS Code knows a node by its object, and the daemon by its id. */
  private readonly parents = new Map<string, Node>();
  readonly view = vscode.window.createTreeView(viewId, { treeDataProvider: this, showCollapseAll: true });

  constructor(private readonly daemon: Daemon) {
    daemon.onDidChangeState(() => this.changed.fire(undefined));
    daemon.listen("agentstack/tree/didChange", ({ ids }) => {
      const drawn = ids.flatMap((id) => this.parents.get(id) ?? []);
      if (ids.includes("")) this.changed.fire(undefined);
      else if (drawn.length > 0) this.changed.fire(drawn);
    });
  }

  async getChildren(parent?: Node): Promise<Node[]> {
    if (parent) this.parents.set(parent.id, parent);
    // Only a daemon that is down fails this request, and then the welcome view says so.
    const { nodes } = await this.daemon.request("agentstack/tree/children", { id: parent?.id }).catch(() => ({ nodes: [] }));
    if (parent) return nodes;
    // The welcome view has the same ways in as buttons, but no room for an error.
    const welcome = nodes[0]?.kind === "command";
    setContext("welcome", welcome);
    return welcome ? [] : nodes;
  }

  async reveal(id: string, focus: boolean, parent?: Node): Promise<void> {
    const node = (await this.getChildren(parent)).find((child) => `${id}/`.startsWith(`${child.id}/`));
    await (node?.id === id ? this.view.reveal(node, { focus, expand: true }) : node && this.reveal(id, focus, node));
  }

  getParent = ({ id }: Node): Node | undefined => this.parents.get(id.slice(0, Math.max(0, id.lastIndexOf("/"))));

  getTreeItem(node: Node): vscode.TreeItem {
    // VS Code hands "folder" to the file icon theme, and then draws the children out of line.
    const icon = node.icon === "folder" ? "symbol-folder" : node.icon;
    return {
      id: node.id,
      label: node.label,
      description: node.description,
      tooltip: node.tooltip,
      iconPath: new vscode.ThemeIcon(icon, node.kind === "error" ? new vscode.ThemeColor("list.errorForeground") : undefined),
      collapsibleState: states[node.state],
      command: node.open,
      contextValue: node.actions?.map((action) => action.command).join(" "),
    };
  }
}
