import { workspace } from "vscode";
import { workspaceMaySet } from "./generated";

export const section = "agentstack-mcp";

/** Reads a setting from the user's own files, whatever scope another manifest gives it. */
export function userSetting(name: string): unknown {
  return workspace.getConfiguration().inspect(name)?.globalValue;
}

/** The settings that the user set. A default would hide the daemon's environment variables. */
export function daemonSettings(): Record<string, unknown> {
  // Unknown names are passed on too, so that the daemon can notice a misspelt guard.
  const settings: Record<string, unknown> = { ...(userSetting(section) as object | undefined) };
  for (const [name, isOpen] of Object.entries(workspaceMaySet)) {
    const values = workspace.getConfiguration(section).inspect(name);
    settings[name] = (isOpen ? values?.workspaceValue : undefined) ?? values?.globalValue;
  }
  settings.proxy ||= userSetting("http.proxy");
  return settings;
}

/** The daemon's environment, in which the editor's exceptions to the proxy also hold. */
export function daemonEnvironment(): NodeJS.ProcessEnv {
  const exceptions = userSetting("http.noProxy");
  return Array.isArray(exceptions) && exceptions.length > 0 ? { ...process.env, NO_PROXY: exceptions.join(",") } : process.env;
}
