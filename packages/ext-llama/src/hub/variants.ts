import { posix } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import { type ListFileEntry, listFiles } from "@huggingface/hub";
import { PiError, printableLine } from "@pi-market/core";
import { type Hub, hubFailure } from "./client.ts";

/** One model of a repository: a quantisation, in one file or several, with its projector for images. */
export interface Variant {
  repo: string;
  /** Its folder, which a router makes the model's id. */
  name: string;
  files: ListFileEntry[];
}

/** A name from the hub becomes a path here, so it has no separator, drive, leading dot or control character. */
const PLAIN_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.+@=,() -]{0,199}$/u;
const SHARD = /-\d{5}-of-(\d{5})\.gguf$/i;
const REFERENCE =
  /^(?:(?:https?:\/\/)?(?:huggingface|hf)\.co\/)?(\w[\w.-]*\/\w[\w.-]*)\/?(?::(.+)|(?<=\/)(?:blob|resolve)\/main\/([^?#]+).*|(?<=\/)tree\/main\/?|[?#].*)?$/;

export const sizeOf = (files: ListFileEntry[]): number => files.reduce((sum, { size }) => sum + size, 0);
export const sizeText = (bytes: number): string =>
  bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(2)} GB`;

/** Reads `owner/repository[:quant]`, or the address of its page or of a file there. */
export function parseReference(typed: string): { repo: string; quant?: string } | undefined {
  const [, repo, quant, file] = REFERENCE.exec(typed.trim()) ?? [];
  // A page's list of quantisations links to each in this way.
  const path = file ?? /[?&]show_file_info=([^&#]+)/.exec(typed.trim())?.[1];
  return repo ? { repo, quant: quant ?? (path && percentDecoded(path)) } : undefined;
}

function nameOf(path: string): string {
  const folders = path
    .replace(SHARD, "")
    .replace(/\.gguf$/i, "")
    .split("/");
  const stem = folders.pop() ?? "";
  return [stem, ...folders.filter((folder) => !stem.includes(folder))].join("-");
}

/** The data that a quantisation is made with. A model made with it may have the word too, beside its quantisation. */
function isImportanceMatrix({ path }: ListFileEntry): boolean {
  const name = posix.basename(path);
  return /^imatrix/i.test(name) || (/imatrix/i.test(name) && !/(?<![a-z])[it]?q\d|fp4/i.test(path));
}

export function variantsOf(repo: string, listed: ListFileEntry[]): Variant[] {
  const usable = listed.filter(
    ({ type, path }) => type === "file" && /\.gguf$/i.test(path) && path.split("/").every((at) => PLAIN_NAME.test(at)),
  );
  const projectors = usable.filter(({ path }) => /mmproj/i.test(posix.basename(path)));
  const projector = projectors.find(({ path }) => /\bf16\b/i.test(path)) ?? projectors[0];
  const groups = new Map<string, ListFileEntry[]>();
  for (const file of usable.filter((each) => !projectors.includes(each) && !isImportanceMatrix(each))) {
    const whole = file.path.replace(SHARD, "-of-$1");
    groups.set(whole, [...(groups.get(whole) ?? []), file]);
  }
  return [...groups.values()].flatMap((files) => {
    const path = files[0]?.path ?? "";
    if (files.length !== Number(SHARD.exec(path)?.[1] ?? 1)) return [];
    return { repo, name: nameOf(path), files: projector ? [...files, projector] : files };
  });
}

export async function listVariants(hub: Hub, repo: string): Promise<Variant[]> {
  const listed: ListFileEntry[] = [];
  try {
    for await (const file of listFiles({ ...hub, repo: { type: "model", name: repo }, recursive: true })) {
      listed.push(file);
    }
  } catch (error) {
    throw hubFailure(error, hub, repo);
  }
  const variants = variantsOf(repo, listed);
  if (variants.length > 0) return variants;
  throw new PiError("HUB_FAILED", `${repo} has no whole GGUF model`, "`pi llama search` finds those that have.");
}

/** With no `quant` it is the only one, or llama.cpp's own default. */
export function pickVariant(variants: Variant[], quant: string | undefined): Variant {
  const wanted = (quant ?? "Q4_K_M").toLowerCase();
  const tests: ((variant: Variant) => boolean)[] = [
    () => !quant && variants.length === 1,
    ({ files }) => files.some(({ path }) => path.toLowerCase() === wanted),
    ({ name }) => name.toLowerCase() === wanted,
    ({ name }) => ["-", ".", "_"].some((mark) => name.toLowerCase().endsWith(mark + wanted)),
  ];
  const matches = tests.map((test) => variants.filter(test)).find((some) => some.length > 0) ?? [];
  if (matches[0] && matches.length === 1) return matches[0];
  const choices = (matches.length > 0 ? matches : variants).map(({ name }) => name).join(", ");
  const cause = `${matches.length > 0 ? "Several models" : "No model"} in ${variants[0]?.repo} can be meant by`;
  const hint = `After a colon, give the end of one of these: ${choices}.`;
  throw new PiError("USAGE", `${cause} ${printableLine(quant ?? "Q4_K_M")}`, hint);
}
