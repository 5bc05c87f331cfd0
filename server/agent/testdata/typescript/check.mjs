// Drives the built program with the official TypeScript client.
// Usage: node check.mjs PROGRAM VERSION, with an emulator's URL and key in the environment.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, version] = process.argv.slice(2);
const called = new Set();

async function connect(elicit) {
  const client = new Client(
    { name: "check", version: "1.0.0" },
    {
      capabilities: elicit ? { elicitation: { form: {} } } : {},
      versionNegotiation: { mode: version >= "2026" ? { pin: version } : "legacy" },
    },
  );
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(params.message));
  await client.connect(new StdioClientTransport({ command, args: ["mcp", "--project", "4107"], env: process.env }));
  assert.equal(client.getNegotiatedProtocolVersion(), version);
  return client;
}

async function call(client, name, input, isError = false) {
  const result = await client.callTool({ name, arguments: input });
  const { text } = result.content[0];
  assert.equal(result.isError ?? false, isError, `${name}: ${text}`);
  if (!isError) called.add(name);
  return text;
}

const unapproved = { action: "assets.delete", params: { asset_id: "asset_gold" }, confirm: true };

const silent = await connect();
assert.match(await call(silent, "agentstack_execute", unapproved, true), /--allow assets\.delete/);
await silent.close();

const client = await connect((message) => ({ action: message.includes("assets.delete") ? "decline" : "accept", content: {} }));
assert.match(await call(client, "agentstack_execute", unapproved, true), /did not approve/);
assert.match(await call(client, "agentstack_search_actions", { query: "stats" }), /projects\.get_stats \(reads\)/);
assert.match(await call(client, "agentstack_describe_action", { action: "assets.get" }), /asset_id/);
assert.equal(JSON.parse(await call(client, "agentstack_get_projects", {})).projects[0].name, "Harbor");

assert.match(await call(client, "agentstack_find", { section: "rules", query: "restock" }), /rule_restock/);

await call(client, "agentstack_execute", {
  action: "projects.patch_data",
  params: '{"path": "check", "value": {"id": 9007199254740993, "note": "old"}, "write_mode": "replace"}',
});
const uri = "agentstack:/project/4107/data/check.json";
const [, documentVersion, text] = /version: (\w+)\n\n(.*)/s.exec(await call(client, "agentstack_read_document", { uri }));
assert.match(text, /9007199254740993/);
await call(client, "agentstack_save_document", { uri, version: documentVersion, text: text.replace("old", "new") });

const { tools } = await client.listTools();
assert.deepEqual(new Set(tools.map((tool) => tool.name)), called);
await client.close();
