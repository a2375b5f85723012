// Linux's own figure for this program: getrusage would count the process that started it too.
process.on("exit", () => {
  const fs = require("node:fs")
  const peak =
    process.platform === "linux"
      ? /VmHWM:\s*(\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1]
      : process.resourceUsage().maxRSS
  fs.writeSync(2, String(peak))
})
