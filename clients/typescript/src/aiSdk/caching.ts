// Cache breakpoints in the AI SDK's messages, for Claude and Nova.

import { isClaude, takesBreakpoints } from "../providers/caching.js";
import { type Json, listedBlocks, worthCaching } from "../providers/form.js";

const isMarked = (holder: Json): boolean =>
  Object.values<Json>(holder.providerOptions ?? {}).some((own) => own.cacheControl ?? own.cache_control ?? own.cachePoint) ||
  listedBlocks(holder).some(isMarked);

const endsWithText = ({ content }: Json) => typeof content === "string" || content.at(-1)?.type === "text";

/** A caller who sets any breakpoint keeps theirs alone. */
export function withBreakpoints(prompt: Json[], params: Json, model: { provider: string; modelId: string }): Json[] {
  const isConverse = model.provider === "amazon-bedrock";
  const takes = isConverse ? takesBreakpoints("bedrock", model.modelId) : model.modelId.includes("claude");
  if (!takes || [params, ...(params.tools ?? []), ...prompt].some(isMarked)) return prompt;

  // The system messages at the start are the first group, and each user's message opens another.
  const groups: Json[][] = [[]];
  for (const message of prompt) {
    if (message.role === "user") groups.push([]);
    groups.at(-1)?.push(message);
  }
  const [opening = [], ...exchanges] = groups;
  // Nova takes a cache point only directly after text.
  const isAble = (message: Json) => endsWithText(message) || (message.role === "tool" && (!isConverse || isClaude(model.modelId)));
  const ends = [opening, ...worthCaching(exchanges)].map((group) => group.filter(isAble).at(-1));
  const [name, mark] = isConverse
    ? ["bedrock", { cachePoint: { type: "default" } }]
    : ["anthropic", { cacheControl: { type: "ephemeral" } }];
  return prompt.map((message) => {
    if (!ends.includes(message)) return message;
    const options = message.providerOptions;
    return { ...message, providerOptions: { ...options, [name]: { ...options?.[name], ...mark } } };
  });
}
