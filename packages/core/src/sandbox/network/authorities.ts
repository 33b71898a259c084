import { readFileSync } from "node:fs";
import { tryOrUndefined } from "../../base/errors.ts";

const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/cert.pem", "/etc/ssl/cert.pem"];
/** Each replaces a program's own authorities. */
const BUNDLE_VARIABLES = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"];

/** Never a private key that shares the file. One that cannot be read counts as empty, as it does for Node. */
export function readAuthorities(file: string | undefined): string {
  const text = file && tryOrUndefined(() => readFileSync(file, "utf8"));
  return text?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)?.join("\n") ?? "";
}

/** By variable, the certificates that a program needs in order to trust what the user and the extension do. */
export function authorityBundles(gitBundle: string | undefined): Record<string, string> {
  const named: NodeJS.ProcessEnv = { ...process.env, GIT_SSL_CAINFO: process.env.GIT_SSL_CAINFO ?? gitBundle };
  const extra = readAuthorities(named.NODE_EXTRA_CA_CERTS);
  const usual = (): string =>
    [named.SSL_CERT_FILE, ...SYSTEM_BUNDLES].reduce<string>((found, file) => found || readAuthorities(file), "") ||
    process.getBuiltinModule("node:tls").rootCertificates.join("\n");
  const fallback = extra && usual();
  const bundles = BUNDLE_VARIABLES.flatMap((name) => {
    const own = readAuthorities(named[name]) || fallback;
    return own ? [[name, `${own}\n${extra}\n`]] : [];
  });
  return Object.fromEntries(extra ? [...bundles, ["NODE_EXTRA_CA_CERTS", `${extra}\n`]] : bundles);
}
