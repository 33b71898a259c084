import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { create } from "tar";
import { type Files, writeFiles } from "../support/scratch.ts";
import { startVerdaccio } from "./verdaccio-host.ts";

export interface PublishOptions {
  tag?: string;
  /** Fields of the registry's listing that are to differ from the tarball's package.json. */
  listing?: object;
  /** The checksum to list in place of the true one. */
  integrity?: string;
  /** How long ago it is to have been published. `null` leaves it with no date. */
  minutesOld?: number | null;
}

export interface Registry {
  url: string;
  publish(files: Files, options?: PublishOptions): Promise<void>;
  /** Points a user's npm configuration at this registry. */
  configure(user: { home: string }): void;
  /** Makes an account, and gives its token. */
  signUp(name: string): Promise<string>;
  stop(): Promise<void>;
}

async function pack(folder: string, files: Files): Promise<Buffer> {
  const cwd = mkdtempSync(join(folder, "pack-"));
  writeFiles(join(cwd, "package"), files);
  return create({ cwd, gzip: true, portable: true }, ["package"]).concat();
}

/** A real Verdaccio on loopback where anyone may publish, or a mirror of one. `@private/*` needs a login to read. */
export async function startRegistry({ uplink }: { uplink?: string } = {}): Promise<Registry> {
  const folder = mkdtempSync(join(tmpdir(), "pi-registry-"));
  writeFiles(folder, {
    "config.yaml": {
      storage: join(folder, "storage"),
      auth: { htpasswd: { file: join(folder, "htpasswd") } },
      uplinks: uplink ? { origin: { url: uplink } } : {},
      packages: {
        "@private/*": { access: "$authenticated", publish: "$all" },
        "**": { access: "$all", publish: "$all", ...(uplink && { proxy: "origin" }) },
      },
      web: { enable: false },
      log: { type: "stdout", level: "fatal" },
    },
  });
  const { port, stop } = await startVerdaccio(join(folder, "config.yaml"));
  const url = `http://127.0.0.1:${port}/`;

  return {
    url,
    async publish(files, { tag = "latest", listing, integrity, minutesOld } = {}) {
      const written = files["package.json"];
      const manifest = typeof written === "string" ? JSON.parse(written.replace(/^\ufeff/, "")) : written;
      const { name, version } = manifest;
      const tarball = await pack(folder, files);
      const file = `${name.split("/").at(-1)}-${version}.tgz`;
      const dist = {
        tarball: `${url}${name}/-/${file}`,
        shasum: createHash("sha1").update(tarball).digest("hex"),
        integrity: integrity ?? `sha512-${createHash("sha512").update(tarball).digest("base64")}`,
      };
      const response = await fetch(url + name.replace("/", "%2f"), {
        method: "PUT",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({
          _id: name,
          name,
          "dist-tags": { [tag]: version },
          versions: { [version]: { ...manifest, ...listing, _id: `${name}@${version}`, dist } },
          _attachments: { [file]: { data: tarball.toString("base64"), length: tarball.length } },
        }),
      });
      const answer = await response.text();
      if (!response.ok) throw new Error(`Publishing ${name}@${version} failed: ${response.status} ${answer}`);
      if (minutesOld === undefined) return;
      const path = join(folder, "storage", name, "package.json");
      const stored = JSON.parse(readFileSync(path, "utf8"));
      stored.time[version] = minutesOld === null ? undefined : new Date(Date.now() - minutesOld * 60_000);
      writeFileSync(path, JSON.stringify(stored));
    },
    async signUp(name) {
      const response = await fetch(`${url}-/user/org.couchdb.user:${name}`, {
        method: "PUT",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ name, password: "a test password" }),
      });
      return (await response.json()).token;
    },
    configure({ home }) {
      writeFiles(home, { ".npmrc": `registry=${url}\n` });
    },
    async stop() {
      await stop();
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
