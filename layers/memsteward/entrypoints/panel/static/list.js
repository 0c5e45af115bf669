// A list of cards that can be searched, shown a few at a time.

import { fill, focusOn, h } from "./dom.js";
import { button } from "./feedback.js";
import { count } from "./parts.js";

const STEP = 25;
const SEARCH_FROM = 6;

export const newestFirst = (items, field) => items.sort((a, b) => Date.parse(b[field]) - Date.parse(a[field]));

/**
 * `draw(item, update)` makes a card, which calls `update(successor)` after a change or `update(null)` once
 * its item is gone. `words(item)` gives the texts that a search looks in.
 */
export function cardList({ items, noun, words, draw, whenEmpty, onCount = () => {} }) {
  const rows = items.map((item) => ({ item, element: null }));
  const search = h("input", {
    type: "search",
    "aria-label": `Search ${noun[1]}`,
    placeholder: `Search ${noun[1]}`,
    input: searched,
  });
  const total = h("p.quiet", { "aria-live": "polite" });
  const toolbar = h("div.toolbar", rows.length >= SEARCH_FROM && search, total);
  const cards = h("div.stack");
  const more = button("Show more", showMore);
  let limit = STEP;

  function matching() {
    const wanted = search.value.trim().toLowerCase();
    return wanted ? rows.filter((row) => words(row.item).join("\n").toLowerCase().includes(wanted)) : rows;
  }

  function render() {
    const found = matching();
    const shown = found.slice(0, limit);
    for (const row of shown) row.element ??= draw(row.item, (successor) => update(row, successor));
    fill(cards, rows.length ? shown.map((row) => row.element) : whenEmpty);
    fill(total, shown.length < rows.length && `${shown.length} of `, count(rows.length, ...noun));
    toolbar.hidden = rows.length < SEARCH_FROM && !search.value;
    more.hidden = shown.length === found.length;
    onCount(rows.length);
  }

  function update(row, successor) {
    if (!rows.includes(row)) return;
    const place = [...cards.children].indexOf(row.element);
    if (successor) Object.assign(row, { item: successor, element: null });
    else rows.splice(rows.indexOf(row), 1);
    render();
    focusOn(cards.children[place] ?? cards.lastElementChild ?? search);
  }

  function searched() {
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
