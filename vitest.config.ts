// Most tests wait on processes, so more files run at once than there are cores.
// A worker keeps its modules from file to file, since loading Effect takes longer than many files do.
export default { test: { minWorkers: 4, maxWorkers: 4, isolate: false } }
