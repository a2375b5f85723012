declare module "fs-native-extensions" {
  const addon: {
    readonly tryLock: (fd: number, options: { readonly shared: boolean }) => boolean
  }
  export default addon
}
