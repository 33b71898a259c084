/** The kernel's audit code for each architecture, and its numbers for the system calls that are filtered. */
const ARCHITECTURES: Partial<Record<string, { audit: number; socket: number; socketpair: number; keys: number[] }>> = {
  x64: { audit: 0xc000003e, socket: 41, socketpair: 53, keys: [248, 249, 250] },
  arm64: { audit: 0xc00000b7, socket: 198, socketpair: 199, keys: [217, 218, 219] },
};
const IO_URING_SETUP = 425;
/** From here up, the x32 numbering of the same calls. */
const X32_CALLS = 0x40000000;
const [AF_INET, AF_INET6] = [2, 10];
const [SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK] = [1, 5, 0xf];

// Classic BPF, over struct seccomp_data.
const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06];
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24];
const [ALLOW, EACCES, ENOSYS] = [0x7fff0000, 0x50000 + 13, 0x50000 + 38];

type Instruction = [code: number, ifTrue: number, ifFalse: number, value: number];

const step = (code: number, value: number): Instruction => [code, 0, 0, value];
const returnIf = (test: number, value: number, result: number): Instruction[] => [
  [test, 0, 1, value],
  step(RETURN, result),
];

/**
 * A filter that refuses to make sockets, or nothing for another architecture. An empty network namespace still leaves
 * the Unix sockets inside granted folders. io_uring could make a socket too, and a datagram pair can send to any path.
 * The kernel's keyrings, which no namespace hides, are closed as well. `internet` allows the two families that a network
 * namespace does hold.
 */
export function socketFilter({ internet = false } = {}): Buffer | undefined {
  const calls = ARCHITECTURES[process.arch];
  if (!calls) return undefined;
  const families = internet ? [AF_INET, AF_INET6] : [];
  const onSocket = [
    step(LOAD, FIRST_ARGUMENT),
    ...families.flatMap((family) => returnIf(IF_EQUAL, family, ALLOW)),
    step(RETURN, EACCES),
  ];
  const program: Instruction[] = [
    step(LOAD, ARCHITECTURE),
    [IF_EQUAL, 1, 0, calls.audit],
    step(RETURN, ENOSYS),
    step(LOAD, NUMBER),
    ...returnIf(IF_AT_LEAST, X32_CALLS, ENOSYS),
    ...[IO_URING_SETUP, ...calls.keys].flatMap((call) => returnIf(IF_EQUAL, call, ENOSYS)),
    [IF_EQUAL, 0, onSocket.length, calls.socket],
    ...onSocket,
    [IF_EQUAL, 1, 0, calls.socketpair],
    step(RETURN, ALLOW),
    step(LOAD, SECOND_ARGUMENT),
    step(AND, SOCK_TYPE_MASK),
    ...[SOCK_STREAM, SOCK_SEQPACKET].flatMap((type) => returnIf(IF_EQUAL, type, ALLOW)),
    step(RETURN, EACCES),
  ];
  const bytes = Buffer.alloc(program.length * 8);
  for (const [at, [code, ifTrue, ifFalse, value]] of program.entries()) {
    bytes.writeUInt16LE(code, at * 8);
    bytes.set([ifTrue, ifFalse], at * 8 + 2);
    bytes.writeUInt32LE(value, at * 8 + 4);
  }
  return bytes;
}
