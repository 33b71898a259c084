import { isIP } from "node:net";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { zoneOf } from "./addresses.ts";
import { NetworkFilter } from "./filter.ts";

// Nothing here is dialled or looked up: the filter only judges, and its resolver is the test's.

const ZONES = {
  loopback: "127.0.0.1 127.255.0.9 0.0.0.0 0 0x7f.1 2130706433 0177.0.0.1 ::1 :: [0:0:0:0:0:0:0:1] ::ffff:127.0.0.1",
  private:
    "10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fd12::1 64:ff9b::a00:1 2002:c0a8:101:: 2002:a00::1",
  special:
    "169.254.169.254 0xa9fea9fe fe80::1 fe80::1%eth0 fd00:ec2::254 100.100.100.200 224.0.0.1 ff02::1 ::7f00:1 x.com",
  public: "203.0.113.7 172.32.0.1 172.15.255.255 198.18.0.1 2001:db8::1 64:ff9b::cb00:7107",
};

test.each(Object.entries(ZONES))("%s addresses", (zone, addresses) => {
  expect(addresses.split(" ").filter((address) => zoneOf(address) !== zone)).toEqual([]);
});

test("an IPv4 address is in the same zone however it is written or carried", () => {
  const first = fc.constantFrom(0, 10, 100, 127, 169, 172, 192, 203, 224);
  const byte = fc.oneof(fc.constantFrom(0, 16, 168, 254), fc.nat(255));
  const property = fc.property(first, byte, byte, byte, (...bytes) => {
    const [dotted, hex] = [bytes.join("."), Buffer.from(bytes).toString("hex")];
    const halves = `${hex.slice(0, 4)}:${hex.slice(4)}`;
    const forms = [`0x${hex}`, `${Number(`0x${hex}`)}`, `::ffff:${dotted}`, `64:ff9b::${halves}`, `2002:${halves}::1`];
    expect(forms.map(zoneOf)).toEqual(forms.map(() => zoneOf(dotted)));
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

const VARIABLES = {
  JIRA: " https://me:pw@Jira.Acme.com/rest ",
  PORT: "http://10.0.0.5:8080",
  BARE: "jira.acme.com",
  DB: "postgres://DB.acme.com/main",
  STAR: "https://*",
  EMPTY: "",
};
const PUBLIC = "203.0.113.7";

function filterFor(grants: string, addresses: string) {
  const resolve = vi.fn(async () => addresses.split(" ").map((address) => ({ address, family: isIP(address) })));
  const capabilities = grants.split(" ").map((each) => `net:${each}`);
  return { filter: new NetworkFilter("jira", { capabilities }, VARIABLES, resolve), resolve };
}

/** The addresses that would be dialled, or the capability that is missing. */
async function judge(filter: NetworkFilter, host: string, port: number) {
  try {
    return (await filter.addresses(filter.checkHost(host, port), 0)).map(({ address }) => address).join(" ");
  } catch (error: any) {
    return /"(.+?)"/.exec(error.message)?.[1] ?? error.code;
  }
}

test.each([
  ["api.x.com", "API.x.com.", 443, PUBLIC, PUBLIC],
  ["api.x.com", "api.x.com", 443, "10.0.0.5", "10.0.0.5"],
  ["api.x.com", "api.x.com", 443, "127.0.0.1", "net:127.0.0.1:443"],
  ["api.x.com", "api.x.com", 80, "169.254.169.254", "net:169.254.169.254:80"],
  ["api.x.com", "api.x.com", 80, `::ffff:127.0.0.1 ${PUBLIC}`, PUBLIC],
  ["api.x.com 127.0.0.1:80", "api.x.com", 80, "127.0.0.1", "127.0.0.1"],
  ["xn--bcher-kva.example", "bücher.example", 443, PUBLIC, PUBLIC],
  ["*.x.com", "a.b.x.com", 443, PUBLIC, PUBLIC],
  ["*.x.com", "a.x.com", 443, "10.0.0.5", "net:a.x.com"],
  ["*", "a.x.com", 8080, "192.168.1.1", "net:a.x.com:8080"],
  ["*", "a.x.com", 80, "::1", "net:[::1]:80"],
  ["*.internal", "jira.internal", 443, "10.0.0.5", "10.0.0.5"],
  ["*.internal", "a.internal", 80, "169.254.169.254", "net:169.254.169.254:80"],
  ["$JIRA", "jira.acme.com", 443, "10.0.0.5", "10.0.0.5"],
  ["$JIRA", "jira.acme.com", 443, "127.0.0.1", "127.0.0.1"],
  ["$JIRA", "jira.acme.com", 443, "169.254.169.254", "net:169.254.169.254:443"],
  ["$BARE", "jira.acme.com", 443, PUBLIC, PUBLIC],
  ["$DB", "db.acme.com", 5432, PUBLIC, PUBLIC],
])("net:%s, asked for %s:%i at %s, gives %s", async (grants, host, port, addresses, expected) => {
  expect(await judge(filterFor(grants, addresses).filter, host, port)).toBe(expected);
});

test.each([
  ["*.x.com", "x.com", 443, "net:x.com"],
  ["*.x.com", "evilx.com", 443, "net:evilx.com"],
  ["x.com:443", "x.com", 8443, "net:x.com:8443"],
  ["*:443", PUBLIC, 443, PUBLIC],
  ["*:443", PUBLIC, 22, `net:${PUBLIC}:22`],
  ["*", "2130706433", 80, "net:127.0.0.1:80"],
  ["*", "10.0.0.5", 80, "net:10.0.0.5:80"],
  ["*", "a.localhost", 80, "net:a.localhost:80"],
  ["*.0.0.1", "127.0.0.1", 80, "net:127.0.0.1:80"],
  ["localhost:80", "localhost", 80, "127.0.0.1 ::1"],
  ["[::1]:80", "0:0:0:0:0:0:0:1", 80, "::1"],
  ["127.0.0.1", "127.0.0.2", 80, "net:127.0.0.2:80"],
  ["$PORT", "10.0.0.5", 8080, "10.0.0.5"],
  ["$PORT", "10.0.0.5", 80, "net:10.0.0.5:80"],
  ["$JIRA", "jira.acme.com", 22, "net:jira.acme.com:22"],
  ["$STAR $EMPTY $UNSET", "x.com", 443, "net:x.com"],
  ...["a.com/.x.com", "a.com@b.x.com", "a.com\0.x.com", "a.com\r\n.x.com", "a%2ex.com", ".x.com", ""].map(
    (host) => ["*.x.com", host, 443, "ENOTFOUND"] as const,
  ),
])("net:%s, asked for %j port %i, gives %s with no lookup", async (grants, host, port, expected) => {
  const { filter, resolve } = filterFor(grants, PUBLIC);
  expect(await judge(filter, host, port)).toBe(expected);
  expect(resolve).not.toHaveBeenCalled();
});

test("an address that a lookup gave stands for its name, on that name's ports", async () => {
  const { filter, resolve } = filterFor("api.x.com:443", `${PUBLIC} 127.0.0.1`);
  expect(await filter.lookup("api.x.com", 0)).toEqual([{ address: PUBLIC, family: 4 }]);
  expect(await judge(filter, PUBLIC, 443)).toBe(PUBLIC);
  expect(await judge(filter, PUBLIC, 22)).toBe("net:api.x.com:22");
  expect(await judge(filter, "127.0.0.1", 443)).toBe("net:127.0.0.1:443");
  expect(resolve).toHaveBeenCalledOnce();
});
