declare module "fs-native-extensions" {
  const addon: {
    readonly tryLock: (fd: number, options: { readonly shared: boolean }) => boolean
    readonly unlock: (fd: number) => void
  }
  export default addon
}
