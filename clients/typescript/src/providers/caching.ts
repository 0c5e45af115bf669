// Which models take cache breakpoints. The others refuse a request that has one.

// Claude has a cache from 3.5 Haiku and 3.7 Sonnet on.
const CLAUDE = /anthropic\.claude-(?!v\d|instant|3-(haiku|sonnet|opus|5-sonnet))/;
const NOVA = /amazon\.nova-(micro|lite|pro|2-lite)-v/;
// Earlier ones cache by themselves, and so does GPT on Bedrock.
const GPT = /^gpt-(5\.([6-9]|\d\d)|[6-9](?!\d))/;

export const isClaude = (model = "") => CLAUDE.test(model);

/** Undefined if the name does not tell, as with the ARN of an application's inference profile. */
export function takesBreakpoints(provider: string, model?: string): boolean | undefined {
  if (provider === "anthropic") return true;
  if (model === undefined) return undefined;
  if (provider !== "bedrock") return GPT.test(model);
  if (CLAUDE.test(model) || NOVA.test(model)) return true;
  return model.startsWith("arn:") ? undefined : false;
}
