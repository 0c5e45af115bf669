// JSON handled as text. Parsing would round long integers, turn 1.0 into 1 and reorder numeric field names.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s"{}[\],:]+/g;
const opens = (token) => token === "{" || token === "[";
const closes = (token) => token === "}" || token === "]";

/** The texts of an array's elements, or of an object's names and values in turn. */
export function elements(text) {
  const found = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (closes(token)) depth -= 1;
    else if (depth === 1) start = index;
    if (opens(token)) depth += 1;
    else if (depth === 1 && token !== "," && token !== ":") found.push(text.slice(start, index + token.length));
  }
  return found;
}

/** The text of one field of an object. */
export function fieldText(text, name) {
  const parts = elements(text);
  const at = parts.findIndex((part, place) => place % 2 === 0 && JSON.parse(part) === name);
  return at < 0 ? undefined : parts[at + 1];
}

/** An object made of `plain` values and of `exact` JSON texts. */
export function objectText(plain, exact) {
  const texts = [
    ...Object.entries(plain).map(([name, value]) => [name, JSON.stringify(value)]),
    ...Object.entries(exact),
  ];
  return `{${texts.map(([name, text]) => `${JSON.stringify(name)}:${text}`).join(",")}}`;
}

export function indented(text) {
  let depth = 0;
  let previous = "";
  let result = "";
  for (const token of text.match(TOKEN)) {
    if (closes(token)) depth -= 1;
    if (previous === "," || opens(previous) !== closes(token)) result += `\n${"  ".repeat(depth)}`;
    result += token === ":" ? ": " : token;
    if (opens(token)) depth += 1;
    previous = token;
  }
  return result;
}
