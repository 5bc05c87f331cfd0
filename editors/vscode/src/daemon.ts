import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import * as wire from "./generated";
import { daemonEnvironment, daemonSettings, section, userSetting } from "./settings";

export type DaemonState = "starting" | "running" | "stopped" | "missing";

type Requests = wire.DaemonRequests & {
  "workspace/executeCommand": { params: lsp.ExecuteCommandParams; result: wire.CommandResult | null };
};

type Answers = wire.EditorRequests & {
  "window/showMessageRequest": { params: lsp.ShowMessageRequestParams; result: lsp.MessageActionItem | null };
};

const unavailable = {
  missing: `The program agentstack-sidecar was not found. Install the .vsix for this platform, put the program on PATH, or set ${section}.programPath.`,
  stopped: 'The program agentstack-sidecar is not running. "AgentStack: Show Log" says why, and "AgentStack: Restart the Daemon" starts it.',
  unanswered: "The daemon stopped before it answered. If this was a change, check whether it landed before you repeat it.",
};

/** Returns the data of a failure that the daemon reported. */
export function errorData(error: unknown): wire.ErrorData | undefined {
  return error instanceof lsp.ResponseError ? (error.data as wire.ErrorData | undefined) : undefined;
}

class Client extends lsp.LanguageClient {
  // The extension registers commands itself, so that they answer while the daemon is down.
  override registerFeature(feature: lsp.StaticFeature | lsp.DynamicFeature<unknown>): void {
    if (!lsp.DynamicFeature.is(feature) || feature.registrationType.method !== lsp.ExecuteCommandRequest.method) {
      super.registerFeature(feature);
    }
  }

  // The view and the status bar tell the user, in words that say what to do.
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** The daemon's process, across restarts. The language client starts it again after a crash. */
export class Daemon {
  state: DaemonState = "starting";
  readonly log = vscode.window.createOutputChannel("AgentStack", { log: true });
  readonly middleware: lsp.Middleware = {};
  private readonly stateChanged = new vscode.EventEmitter<DaemonState>();
  readonly onDidChangeState = this.stateChanged.event;
  private readonly handlers: ((client: Client) => void)[] = [];
  private client?: Client;
  private started = Promise.resolve();
  private resumesDemo = false;

  constructor(private readonly context: vscode.ExtensionContext) {
    context.subscriptions.push(
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration(`${section}.programPath`) || change.affectsConfiguration("http.noProxy")) {
          void this.restart();
        } else if (change.affectsConfiguration(section) || change.affectsConfiguration("http.proxy")) {
          this.notify(lsp.DidChangeConfigurationNotification.method, { settings: { [section]: this.settings() } });
        }
      }),
    );
  }

  /** The commands of the running daemon, among them those that only its lenses use. */
  get commands(): string[] {
    return this.client?.initializeResult?.capabilities.executeCommandProvider?.commands ?? [];
  }

  async request<M extends keyof Requests>(
    method: M,
    params: Requests[M]["params"],
    token: vscode.CancellationToken = lsp.CancellationToken.None,
  ): Promise<Requests[M]["result"]> {
    await this.started;
    if (!this.client || this.state === "missing" || this.state === "stopped") {
      throw new Error(this.state === "missing" ? unavailable.missing : unavailable.stopped);
    }
    return this.client.sendRequest<Requests[M]["result"]>(method, params ?? {}, token).catch((error: unknown) => {
      const isOrphan = error instanceof lsp.ResponseError && error.code === lsp.ErrorCodes.PendingResponseRejected;
      throw isOrphan ? new Error(unavailable.unanswered, { cause: error }) : error;
    });
  }

  notify<M extends string>(method: M, params: M extends keyof wire.DaemonNotifications ? wire.DaemonNotifications[M] : object): void {
    // A daemon that is down gets the settings and the buffers afresh when it starts, and has no work to cancel.
    this.client?.sendNotification(method, params).catch(() => undefined);
  }

  answer<M extends keyof Answers>(
    method: M,
    handler: (params: Answers[M]["params"], token: vscode.CancellationToken) => Promise<Answers[M]["result"]>,
  ): void {
    this.handlers.push((client) => client.onRequest(method, handler));
  }

  listen<M extends keyof wire.EditorNotifications>(method: M, handler: (params: wire.EditorNotifications[M]) => unknown): void {
    this.handlers.push((client) => client.onNotification(method, (params: wire.EditorNotifications[M]) => void handler(params)));
  }

  /** A daemon that replaces one in the demo starts in it, so that nothing typed there reaches the service. */
  rememberDemo(inDemo: boolean): void {
    this.resumesDemo &&= inDemo;
    void this.context.workspaceState.update("demo", inDemo && daemonSettings().demo !== true);
  }

  private settings(): Record<string, unknown> {
    return this.resumesDemo ? { ...daemonSettings(), demo: true, projectId: undefined } : daemonSettings();
  }

  restart(): Promise<void> {
    this.started = this.started.then(() => this.stop()).then(() => this.start());
    return this.started;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // This fails for a client that is not running, and ends its process all the same.
    await client?.dispose().catch(() => undefined);
  }

  private async start(): Promise<void> {
    const client = (this.client = this.newClient());
    const states: Partial<Record<lsp.State, DaemonState>> = { [lsp.State.Starting]: "starting", [lsp.State.Running]: "running" };
    client.onDidChangeState(({ newState }) => client === this.client && this.setState(states[newState] ?? "stopped"));
    this.handlers.forEach((add) => add(client));
    try {
      await client.start();
      const experimental = client.initializeResult?.capabilities.experimental as { agentstack?: { protocolVersion: number } } | undefined;
      if (experimental?.agentstack?.protocolVersion !== wire.protocolVersion) {
        this.log.error(`${this.program()} does not speak version ${wire.protocolVersion} of the protocol. Install the same release of the program and the extension.`);
        await client.stop();
      }
    } catch (error) {
      this.setState(String(error).includes("ENOENT") ? "missing" : "stopped");
    }
  }

  private setState(state: DaemonState): void {
    this.state = state;
    this.stateChanged.fire(state);
  }

  private program(): string {
    const chosen = userSetting(`${section}.programPath`);
    if (typeof chosen === "string" && chosen.trim()) {
      return chosen.trim().replace(/^~(?=[/\\])/, homedir);
    }
    const name = process.platform === "win32" ? "agentstack-sidecar.exe" : "agentstack-sidecar";
    const bundled = this.context.asAbsolutePath(`bin/${name}`);
    return existsSync(bundled) ? bundled : name;
  }

  private newClient(): Client {
    const toLog = (input: NodeJS.ReadableStream): void => void createInterface({ input }).on("line", (line) => this.log.info(line));
    // In the workspace's folder, Windows would run a program of that name from the repository.
    const server = { command: this.program(), options: { cwd: homedir(), env: daemonEnvironment() } };
    return new Client("agentstack-sidecar", "AgentStack", server, {
      documentSelector: [{ scheme: "agentstack" }, { pattern: "**/*.agentstack.json" }],
      initializationOptions: (): wire.InitializationOptions => {
        this.resumesDemo = this.context.workspaceState.get("demo", false);
        return { settings: this.settings(), client: { prompts: true, maskedInput: true, documents: true, buffers: true, clipboard: true, secretStorage: true, progressMessages: true } };
      },
      middleware: this.middleware,
      outputChannel: this.log,
      // A trace would hold keys, so no log level turns it on.
      traceOutputChannel: { ...this.log, logLevel: vscode.LogLevel.Off, onDidChangeLogLevel: new vscode.EventEmitter<vscode.LogLevel>().event },
      stdioOptions: { stdout: toLog, stderr: toLog },
    });
  }
}
