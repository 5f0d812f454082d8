// A preload that makes the command take its output for a terminal of the width COLUMNS.
for (const stream of [process.stdout, process.stderr]) {
  Object.assign(stream, { isTTY: true, columns: Number(process.env.COLUMNS) });
}
