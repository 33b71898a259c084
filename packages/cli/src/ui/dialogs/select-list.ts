import {
  type SelectItem,
  SelectList,
  type SelectListTheme,
  truncateToWidth,
  visibleWidth,
} from "@earendil-works/pi-tui";

const MIN_COLUMN = 12;
const GAP = 2;
/** What the list leaves free: its cursor's place, and as much on the right. */
const MARGINS = 4;

/** A list whose labels and descriptions end in an ellipsis where they are cut. pi-tui cuts them with no mark. */
export function selectList(items: SelectItem[], rows: number, theme: SelectListTheme, maxColumn: number): SelectList {
  const widest = items.reduce((most, { label }) => Math.max(most, visibleWidth(label) + GAP), MIN_COLUMN);
  const column = Math.min(widest, maxColumn);
  let room = 0;
  const fitted = items.map((item) => ({
    ...item,
    // Only the rows in view are cut.
    get description() {
      return item.description && truncateToWidth(item.description, room, "…");
    },
  }));
  const list = new SelectList(fitted, rows, theme, {
    minPrimaryColumnWidth: column,
    maxPrimaryColumnWidth: column,
    truncatePrimary: ({ text, maxWidth }) => truncateToWidth(text, maxWidth, "…"),
  });
  const render = list.render.bind(list);
  list.render = (width) => {
    room = Math.max(0, width - column - MARGINS);
    return render(width);
  };
  return list;
}
