import { type Component, Text } from "@earendil-works/pi-tui";
import { printableLine } from "@pi-market/core/base/printable";
import { currentTheme } from "../theme/current.ts";

/** With no margin, an address that wraps can be copied whole. */
export const addressLine = (url: string): Component => new Text(currentTheme().fg("accent", printableLine(url)), 0, 0);

export const signInAddress = (url: string, instructions = ""): Component[] => [
  new Text("Open this address in a browser:", 1, 0),
  addressLine(url),
  new Text(printableLine(instructions), 1, 0),
];
