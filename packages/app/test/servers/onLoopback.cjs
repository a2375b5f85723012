// Preloaded into a server that would listen on every interface.
const { Server } = require("node:net")

const listen = Reflect.get(Server.prototype, "listen")
Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, port, "127.0.0.1", ...rest.filter((each) => typeof each === "function"))
}
