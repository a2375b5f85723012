/** The Windows calls that set a pipe's DACL. Loaded on Windows only. */

import koffi from "koffi"

const [kernel32, advapi32] = [koffi.load("kernel32.dll"), koffi.load("advapi32.dll")]

const GetLastError = kernel32.func("uint32 __stdcall GetLastError()")
const GetCurrentProcess = kernel32.func("intptr __stdcall GetCurrentProcess()")
const CloseHandle = kernel32.func("int __stdcall CloseHandle(intptr)")
const LocalFree = kernel32.func("void* __stdcall LocalFree(void*)")
const CreateFile = kernel32.func("intptr __stdcall CreateFileW(str16, uint32, uint32, void*, uint32, uint32, intptr)")
const OpenProcessToken = advapi32.func("int __stdcall OpenProcessToken(intptr, uint32, _Out_ intptr*)")
const GetTokenInformation = advapi32.func(
  "int __stdcall GetTokenInformation(intptr, int, void*, uint32, _Out_ uint32*)"
)
const SidToText = advapi32.func("int __stdcall ConvertSidToStringSidW(void*, _Out_ str16*)")
const ParseDescriptor = advapi32.func(
  "int __stdcall ConvertStringSecurityDescriptorToSecurityDescriptorW(str16, uint32, _Out_ void**, void*)"
)
const SetObjectSecurity = advapi32.func("int __stdcall SetKernelObjectSecurity(intptr, uint32, void*)")

const TOKEN_QUERY = 0x8
const TOKEN_USER = 1
const READ_CONTROL_AND_WRITE_DAC = 0x60000
const OPEN_EXISTING = 3
const INVALID_HANDLE = -1
const DACL_SECURITY_INFORMATION = 0x4

const check = (call: string, succeeded: unknown): void => {
  if (!succeeded) throw new Error(`${call} failed with Windows error ${String(GetLastError())}`)
}

const currentUserSid = (): string => {
  const token = [0]
  check("OpenProcessToken", OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, token))
  try {
    const user = Buffer.alloc(256)
    check("GetTokenInformation", GetTokenInformation(token[0], TOKEN_USER, user, user.length, [0]))
    const text = [null]
    check("ConvertSidToStringSid", SidToText(koffi.decode(user, "void*"), text))
    return String(text[0])
  } finally {
    CloseHandle(token[0])
  }
}

export const restrictToOwner = (address: string): void => {
  const descriptor = [null]
  const sddl = `D:P(A;;FA;;;${currentUserSid()})(A;;FA;;;SY)`
  check("ConvertStringSecurityDescriptorToSecurityDescriptor", ParseDescriptor(sddl, 1, descriptor, null))
  try {
    const pipe: unknown = CreateFile(address, READ_CONTROL_AND_WRITE_DAC, 0, null, OPEN_EXISTING, 0, 0)
    check("CreateFile", Number(pipe) !== INVALID_HANDLE)
    try {
      check("SetKernelObjectSecurity", SetObjectSecurity(pipe, DACL_SECURITY_INFORMATION, descriptor[0]))
    } finally {
      CloseHandle(pipe)
    }
  } finally {
    LocalFree(descriptor[0])
  }
}
