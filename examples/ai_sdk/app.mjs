// Two conversations through Vercel's AI SDK. The second remembers the first.
//
//   npm install ai @ai-sdk/anthropic zod path/to/memsteward-*.tgz
//   MEMSTEWARD_URL=... MEMSTEWARD_KEY=... ANTHROPIC_API_KEY=... node app.mjs

import { anthropic } from "@ai-sdk/anthropic";
import { generateText, stepCountIs } from "ai";
import { Memsteward } from "memsteward";
import { memoryTools, withMemory } from "memsteward/ai-sdk";

const ada = new Memsteward().forUser("ada");
await ada.putConsent({ memories: true, episodes: true }); // Once, when she has agreed.

async function say(sessionId, prompt) {
  const model = anthropic("claude-sonnet-5-6");
  const tools = memoryTools(ada, { sessionId, names: ["remember", "forget", "recall"] });
  const { text } = await generateText(withMemory(ada, sessionId, { model, tools, stopWhen: stepCountIs(5), prompt }));
  console.log(`${sessionId}: ${text}`);
}

await say("monday", "I am allergic to peanuts. Please remember that.");
await say("friday", "Can I eat peanuts?");
