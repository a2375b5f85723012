// Most tests wait on processes, so more files run at once than there are cores.
export default { test: { minWorkers: 1, maxWorkers: 3 } }
