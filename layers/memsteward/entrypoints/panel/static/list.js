// A list of cards that can be searched, shown a few at a time.

import { fill, focusOn, h } from "./dom.js";
import { button } from "./feedback.js";
import { count } from "./parts.js";

const STEP = 25;
const SEARCH_FROM = 6;

// What was being looked for in each list, so that it survives the list being read again.
const searches = new Map();

export const forgetSearches = () => searches.clear();
export const newestFirst = (items, field) => items.sort((a, b) => Date.parse(b[field]) - Date.parse(a[field]));

/** Without case, accents or width, so that `muller` finds Müller. */
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase().toLowerCase();

/**
 * `draw(item, update)` makes a card, which calls `update(successor)` after a change or `update(null)` once
 * its item is gone. `words(item)` gives the texts that a search looks in, and `filters` has a test for each label.
 */
export function cardList({ items, noun, words, draw, whenEmpty, filters = {} }) {
  const rows = items.map((item) => ({ item, element: null }));
  const search = h("input", {
    type: "search",
    "aria-label": `Search ${noun[1]}`,
    placeholder: `Search ${noun[1]}`,
    input: searched,
  });
  const labels = Object.keys(filters).filter((label) => items.some(filters[label]));
  const options = [h("option", { value: "" }, "All"), labels.map((label) => h("option", label))];
  const filter = h("select", { "aria-label": `Filter ${noun[1]}`, change: searched }, options);
  const total = h("p.quiet", { "aria-live": "polite" });
  const filterable = labels.length > 0 && rows.length > 1;
  const searchable = filterable || rows.length >= SEARCH_FROM;
  const toolbar = h("div.toolbar", searchable && search, filterable && filter, total);
  const { text = "", label = "" } = searches.get(noun[1]) ?? {};
  if (searchable) search.value = text;
  if (filterable && labels.includes(label)) filter.value = label;
  const cards = h("div.stack");
  const more = button("Show more", showMore);
  let limit = STEP;

  function matching() {
    const wanted = folded(search.value).split(/[\s_-]+/);
    const passes = filters[filter.value] ?? (() => true);
    const holds = (row) =>
      wanted.every((word) => !word || (row.text ??= folded(words(row.item).join("\n"))).includes(word));
    // A card that was just changed stays in sight, whatever it now says.
    return rows.filter((row) => row.changed || (passes(row.item) && holds(row)));
  }

  function render() {
    const found = matching();
    const shown = found.slice(0, limit);
    for (const row of shown) row.element ??= draw(row.item, (successor) => update(row, successor));
    fill(cards, rows.length ? shown.map((row) => row.element) : whenEmpty);
    fill(total, shown.length < rows.length && `${shown.length} of `, count(rows.length, ...noun));
    toolbar.hidden = rows.length === 0 || !searchable;
    more.hidden = shown.length === found.length;
  }

  function update(row, successor) {
    if (!rows.includes(row)) return;
    const place = [...cards.children].indexOf(row.element);
    if (successor) Object.assign(row, { item: successor, element: null, text: null, changed: true });
    else rows.splice(rows.indexOf(row), 1);
    render();
    focusOn(cards.children[place] ?? cards.lastElementChild ?? search);
  }

  function searched() {
    searches.set(noun[1], { text: search.value, label: filter.value });
    for (const row of rows) row.changed = false;
    limit = STEP;
    render();
  }

  function showMore() {
    limit += STEP;
    render();
    focusOn(cards.children[limit - STEP]);
  }

  render();
  return h("div.stack", toolbar, cards, more);
}
