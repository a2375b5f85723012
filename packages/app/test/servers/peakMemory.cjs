// Loaded before the bin: at its exit, notes the most KiB that it had resident.
process.on("exit", () => require("node:fs").writeFileSync("peak", String(process.resourceUsage().maxRSS)))
