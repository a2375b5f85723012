export type { AdmitOptions, Ticket } from "./admit.js"
export { Gate, type GateError, make, type ObserveOptions, type Options } from "./Gate.js"
export { type HomeOptions, layer, layerMemory, layerWithStores, type MemoryOptions, type Services } from "./layers.js"
