/** Windows has no process groups. Loaded on Windows only. */

import koffi from "koffi"

const kernel32 = koffi.load("kernel32.dll")
const GetCurrentProcess = kernel32.func("intptr __stdcall GetCurrentProcess()")
const CreateJobObject = kernel32.func("intptr __stdcall CreateJobObjectW(void*, void*)")
const SetInformationJobObject = kernel32.func("int __stdcall SetInformationJobObject(intptr, int, void*, uint32)")
const AssignProcessToJobObject = kernel32.func("int __stdcall AssignProcessToJobObject(intptr, intptr)")

const EXTENDED_LIMITS = { kind: 9, bytes: process.arch === "ia32" ? 112 : 144, flagsAt: 16 }
const KILL_ON_JOB_CLOSE = 0x2000

/** Joins a job that ends with this process, however that ends, and takes every descendant with it. */
export const endDescendantsWithThisProcess = (): void => {
  const limits = Buffer.alloc(EXTENDED_LIMITS.bytes)
  limits.writeUInt32LE(KILL_ON_JOB_CLOSE, EXTENDED_LIMITS.flagsAt)
  const job: unknown = CreateJobObject(null, null)
  if (
    !job ||
    !SetInformationJobObject(job, EXTENDED_LIMITS.kind, limits, limits.length) ||
    !AssignProcessToJobObject(job, GetCurrentProcess())
  ) {
    throw new Error("Windows refused a job object")
  }
}
