export type { AdmitOptions } from "./admit.js"
export type { Ticket } from "./Ticket.js"
export { Gate, type GateError, make, type ObserveOptions, type Options, type PendingApproval } from "./Gate.js"
export { type HomeOptions, layer, layerMemory, layerWithStores, type MemoryOptions, type Services } from "./layers.js"
