// The official TypeScript SDK's tool runner. The job is described in workload/src/lib.rs.
// Plain JavaScript, so that stripping types isn't counted in its start-up.

import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { z } from "zod";

const job = JSON.parse(process.argv[2]);
const client = new Anthropic();

async function search({ query }) {
  if (query.startsWith("sleep ")) await sleep(Number(query.slice("sleep ".length)));
  return `${String(query.length).padStart(7, "0")} ${job.found}`;
}

const inputSchema = z.object({ query: z.string(), limit: z.int().min(1).max(100) });
const tools = job.tools.map((tool) => betaZodTool({ ...tool, inputSchema, run: search }));

async function converse() {
  const runner = client.beta.messages.toolRunner({
    model: job.model,
    max_tokens: job.max_tokens,
    system: job.system,
    messages: [{ role: "user", content: job.prompt }],
    tools,
    stream: true,
    runToolsEagerly: job.overlap,
  });
  const reply = await runner.runUntilDone();
  return reply.content.map((block) => block.text ?? "").join("");
}

const texts = await Promise.all(Array.from({ length: job.conversations }, converse));
console.log(texts.join("\n"));
