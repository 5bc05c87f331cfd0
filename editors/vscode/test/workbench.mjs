// What a user sees and does in the editor's window.
import assert from "node:assert/strict";
import { eventually } from "./stage.mjs";

export class Workbench {
  constructor(page) {
    this.page = page;
    this.sidebar = page.locator(".part.sidebar");
    this.status = page.locator('[id="agentstack-sidecar.agentstack-sidecar.status"]');
    this.quickInput = page.locator(".quick-input-widget");
    this.dialog = page.locator(".monaco-dialog-box");
    this.tab = page.locator(".tab.active");
    this.text = page.locator(".editor-instance .view-lines").last();
  }

  async openView() {
    // A click on the view that is open would close it.
    const icon = this.page.locator(".activitybar .action-item", { has: this.page.locator('a[aria-label^="AgentStack"]') });
    if ((await icon.getAttribute("aria-expanded")) !== "true") await icon.click();
  }

  row(label) {
    const hasText = typeof label === "string" ? new RegExp(`^${label}$`) : label;
    return this.sidebar.getByRole("treeitem").filter({ has: this.page.locator(".label-name", { hasText }) }).first();
  }

  notification(text) {
    return this.page.locator(".notification-toast", { hasText: text }).first();
  }

  async pick(label) {
    await this.quickInput.locator(".monaco-list-row", { hasText: label }).first().click();
  }

  /** Types a command's title into the palette, and returns its row. */
  async offer(title) {
    await this.page.keyboard.press("F1");
    await this.quickInput.locator("input[type=text]").fill(`>${title}`);
    return this.quickInput.locator(".label-name").filter({ hasText: new RegExp(`^${title}$`) });
  }

  async command(title) {
    await (await this.offer(title)).click();
  }

  async answer(button) {
    await this.dialog.getByRole("button", { name: button }).click();
  }

  /** Answers the input box that has this prompt. */
  async type(prompt, answer) {
    await this.quickInput.getByText(prompt).waitFor();
    await this.quickInput.locator("input[type=text]").fill(answer);
    await this.page.keyboard.press("Enter");
  }

  async openFile(name) {
    await this.page.keyboard.press("F1");
    await this.quickInput.locator("input[type=text]").fill(name);
    await this.pick(name);
    await this.tab.getByText(name).waitFor();
  }

  async reload() {
    await Promise.all([this.page.waitForEvent("load"), this.command("Developer: Reload Window")]);
  }

  /** Types over a word that is a whole JSON value in the active editor. */
  async retype(word, replacement) {
    await this.text.getByText(word).first().dblclick();
    await this.page.keyboard.type(replacement);
    await this.text.getByText(replacement).first().waitFor();
  }

  async save() {
    await this.page.keyboard.press("ControlOrMeta+s");
  }

  async awaitUnsaved(unsaved) {
    await eventually(async () => assert.equal((await this.tab.getAttribute("class")).includes("dirty"), unsaved));
  }

  /** Sends a chat message, and returns its answer's element. */
  async chat(message) {
    await this.page.locator(".interactive-input-part .monaco-editor").first().click();
    await this.page.keyboard.insertText(message);
    await this.page.keyboard.press("Enter");
    return this.page.locator(".interactive-response.chat-most-recent-response");
  }
}
