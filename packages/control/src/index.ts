export * as Connection from "./Connection.js"
export {
  BadToken,
  type ChannelError,
  ChannelClosed,
  Flooded,
  type HandshakeError,
  LineTooLong,
  Malformed,
  NoCommonVersion,
  NotHello,
  TransportError
} from "./Error.js"
export * as Host from "./Host.js"
export * as Lines from "./Lines.js"
export * as Payload from "./Payload.js"
export * as Servant from "./Servant.js"
export type { Handlers, Session } from "./Session.js"
export * as Transport from "./Transport.js"
export * as Wire from "./Wire.js"
