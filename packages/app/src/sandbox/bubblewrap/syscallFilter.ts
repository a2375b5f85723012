/**
 * A seccomp filter that keeps a command in its mount namespace. A mount protects a file only from the processes of the
 * namespace that has it: from another, the file can be renamed or removed. Other namespaces stay open, since Chromium's
 * own sandbox needs them.
 */

import { constants } from "node:os"

/** By Node's name for each processor: the kernel's mark for it, and its numbers for the calls. All are little-endian. */
const PROCESSORS = {
  x64: { mark: 0xc000003e, clone: 56, unshare: 272, setns: 308 },
  ia32: { mark: 0x40000003, clone: 120, unshare: 310, setns: 346 },
  arm64: { mark: 0xc00000b7, clone: 220, unshare: 97, setns: 268 },
  arm: { mark: 0x40000028, clone: 120, unshare: 337, setns: 375 }
}
const CLONE3 = 435
/** An x32 program has the numbers of x64, with this bit set. */
const X32 = 0x40000000

const CLONE_NEWNS = 0x20000
/** The flags of unshare that leave the mounts alone: time, VM, FS, files, signals, thread, semaphores, and cgroup to net. */
const HARMLESS_TO_UNSHARE = 0x80 | 0xf00 | 0x10000 | 0x40000 | 0x7e000000

/** A test skips so many instructions if it holds, and so many if it does not. */
type Instruction = readonly [code: number, ifSo: number, ifNot: number, value: number]
type Program = ReadonlyArray<Instruction>

const [LOAD, AND, EQUALS, HAS_ANY, RETURN] = [0x20, 0x54, 0x15, 0x45, 0x06]
const [CALL, PROCESSOR, FIRST_ARGUMENT] = [0, 4, 16]

const load = (offset: number): Instruction => [LOAD, 0, 0, offset]
const when = (test: number, value: number, body: Program): Program => [[test, 0, body.length, value], ...body]
const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000]
const fail = (name: "EPERM" | "ENOSYS"): Instruction => [RETURN, 0, 0, 0x50000 | constants.errno[name]]
const refusing = (flags: number): Program => [load(FIRST_ARGUMENT), ...when(HAS_ANY, flags, [fail("EPERM")]), ALLOW]

const PROGRAM: Program = [
  load(PROCESSOR),
  ...Object.values(PROCESSORS).flatMap(({ mark, clone, unshare, setns }) =>
    when(EQUALS, mark, [
      load(CALL),
      [AND, 0, 0, ~X32],
      ...when(EQUALS, clone, refusing(CLONE_NEWNS)),
      ...when(EQUALS, unshare, refusing(~HARMLESS_TO_UNSHARE)),
      ...when(EQUALS, setns, [fail("EPERM")]),
      // A filter cannot read this call's flags. Told that it does not exist, a program uses clone.
      ...when(EQUALS, CLONE3, [fail("ENOSYS")]),
      ALLOW
    ])
  ),
  fail("ENOSYS")
]

export const hasFilterFor = (processor: string): boolean => Object.hasOwn(PROCESSORS, processor)

/** In the form that bubblewrap's `--seccomp` reads. */
export const syscallFilter = (): Uint32Array =>
  Uint32Array.from(PROGRAM.flatMap(([code, ifSo, ifNot, value]) => [code | (ifSo << 16) | (ifNot << 24), value]))
