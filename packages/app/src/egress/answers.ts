/** Our own answers, in the forms that tools print and do not retry. */

import type { ServerResponse } from "node:http"
import type { Socket } from "node:net"

/** pip, Maven and Gradle print a status line's reason, npm and the SDKs `error` or `message`, and Cargo `errors`. */
const partsOf = (why: string): { readonly reason: string; readonly body: string } => {
  const line = `highwater: ${why}`
  return {
    reason: line.replace(/[^ -~]/g, "?").slice(0, 400),
    body: `${JSON.stringify({ error: line, message: line, errors: [{ detail: line }] })}\n`
  }
}

export const answer = (response: ServerResponse, status: number, why: string): void => {
  const { reason, body } = partsOf(why)
  if (response.headersSent) return void response.destroy()
  response.writeHead(status, reason, { "Content-Type": "application/json", "Content-Length": Buffer.byteLength(body) })
  response.end(body)
}

export const answerConnect = (socket: Socket, status: number, why: string): void => {
  const login = status === 407 ? 'Proxy-Authenticate: Basic realm="highwater"\r\n' : ""
  socket
    .resume()
    .end(`HTTP/1.1 ${status} ${partsOf(why).reason}\r\n${login}Content-Length: 0\r\nConnection: close\r\n\r\n`)
}

/** TLS's fatal alert access_denied. npm would try again for a minute after a reset. */
const ACCESS_DENIED = Buffer.of(0x15, 3, 3, 0, 2, 2, 49)

/** A program has to see an error, since its `connect` has succeeded. */
export const hangUp = (socket: Socket, port: number): void => {
  if (socket.destroyed) return
  if (port === 443) socket.resume().end(ACCESS_DENIED)
  else socket.resetAndDestroy()
}
