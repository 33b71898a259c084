import type { Component } from "@earendil-works/pi-tui";
import { printable } from "@pi-market/core/base/printable";
import { access } from "@pi-market/core/extensions/access";
import type { Drawing } from "@pi-market/core/extensions/drawing";
import type { Owner } from "@pi-market/core/extensions/owner";
import type { MarkdownTransformer, ToolRenderers } from "@pi-market/core/extensions/types/registrations";
import type { ToolRenderContext } from "@pi-market/core/extensions/types/tool";
import type { ComponentSpec } from "./protocol.ts";
import { RemoteComponent, type RenderTarget } from "./remote-component.ts";

type Member = "renderCall" | "renderResult";
type Render = (...args: unknown[]) => Component | undefined;

/** More than are on the screen at once. Each resize adds some. */
const MAX_WIDTHS = 8;
/** Answers that come together cost one redraw. */
const REDRAW_MS = 30;

/** Gives each key one component for good, so that drawing it again does not blank it first. */
function componentCache(make: unknown, target: RenderTarget): (key: object, spec: ComponentSpec) => RemoteComponent {
  const kept = new WeakMap<object, RemoteComponent>();
  return (key, spec) => {
    const remote = kept.get(key)?.update(spec) ?? new RemoteComponent(make, spec, target);
    kept.set(key, remote);
    return remote;
  };
}

const rowIds = new WeakMap<object, () => void>();

function toolRenderer(owner: Owner, make: unknown, member: Member, target: RenderTarget) {
  const remoteFor = componentCache(make, target);
  return (given: unknown[], resolveFor?: string): RemoteComponent => {
    const { state, lastComponent: _, ...fields } = given.at(-1) as ToolRenderContext;
    const row = rowIds.get(state) ?? (() => {});
    rowIds.set(state, row);
    const [args = [], context = {}] = owner.sanitizer?.copy<[unknown[], object]>([given.slice(0, -2), fields]) ?? [];
    return remoteFor(state, { kind: "tool", member, args, context, row, resolveFor });
  };
}

/** Until the answer comes, and while a reply streams, the Markdown is drawn as it is. */
function asyncTransformer(transform: MarkdownTransformer, redraw: () => void): MarkdownTransformer {
  const byWidth = new Map<number, Map<string, string>>();
  return (markdown, context) => {
    if (context.isStreaming) return markdown;
    const answers = byWidth.get(context.availableWidth) ?? new Map<string, string>();
    byWidth.delete(context.availableWidth);
    byWidth.set(context.availableWidth, answers);
    for (const width of [...byWidth.keys()].slice(0, -MAX_WIDTHS)) byWidth.delete(width);
    const key = `${context.messageType} ${markdown}`;
    if (answers.has(key)) return answers.get(key) ?? markdown;
    answers.set(key, markdown);
    Promise.resolve<unknown>(transform(markdown, context)).then(
      (answer) => {
        if (typeof answer !== "string" || answer === markdown) return;
        answers.set(key, printable(answer));
        redraw();
      },
      () => {},
    );
    return markdown;
  };
}

/** Makes a confined extension's renderers look to the views like any other's. */
export function remoteRenderers(screen: RenderTarget & { redraw(): void }): Omit<Drawing, "ui" | "runEditor"> {
  let timer: NodeJS.Timeout | undefined;
  const redrawSoon = (): void => {
    if (timer) return;
    timer = setTimeout(() => {
      timer = undefined;
      screen.redraw();
    }, REDRAW_MS).unref();
  };
  return {
    renderer(owner, render) {
      const remoteFor = componentCache(render, screen);
      const syncRenderer = (item: object, options: unknown): RemoteComponent =>
        remoteFor(item, { kind: "renderer", args: owner.sanitizer?.copy([item, options]) ?? [] });
      return syncRenderer as unknown as typeof render;
    },
    toolRenderers(owner, tool) {
      if (!owner.has(access.pi.registerToolRenderer)) {
        return { renderShell: undefined, renderCall: undefined, renderResult: undefined };
      }
      const syncRenderer = (member: Member) => {
        const render = toolRenderer(owner, tool[member], member, screen);
        return tool[member] && ((...given: unknown[]) => render(given));
      };
      return { renderCall: syncRenderer("renderCall"), renderResult: syncRenderer("renderResult") };
    },
    toolResolver(owner, resolve) {
      const renderers = {
        renderCall: toolRenderer(owner, resolve, "renderCall", screen),
        renderResult: toolRenderer(owner, resolve, "renderResult", screen),
      };
      return (name, next): ToolRenderers => {
        const others = next();
        const syncRenderer =
          (member: Member) =>
          (...given: unknown[]) => {
            const remote = renderers[member](given, name);
            const context = { ...(given.at(-1) as object), lastComponent: remote.fallback };
            remote.fallback = (others?.[member] as Render | undefined)?.(...given.slice(0, -1), context);
            return remote;
          };
        return {
          renderShell: others?.renderShell,
          renderCall: syncRenderer("renderCall"),
          renderResult: syncRenderer("renderResult"),
        };
      };
    },
    transformer: (_owner, transform) => asyncTransformer(transform, redrawSoon),
  };
}
