#!/usr/bin/env node
// Runs the binary from this platform's package. It leaves process.stdin and process.stdout alone, since Node changes
// the mode of a stream that it opens.
const { spawn } = require("node:child_process");
const { name, version, optionalDependencies } = require("./package.json");

const NO_VERDICT = 3;
const isWindows = process.platform === "win32";
const platform = `${process.platform}-${process.arch}`;
const own = `@${name}/${platform}`;

function fail(message) {
  console.error(`${name}: ${message}`);
  process.exit(NO_VERDICT);
}

function binary() {
  if (!(own in optionalDependencies)) {
    fail(`there is no binary for ${platform}. Build one with Rust, as this package's README.md says.`);
  }
  try {
    return require.resolve(`${own}/inspect${isWindows ? ".exe" : ""}`);
  } catch {
    fail(`the package with the binary, ${own}, is not installed.
Install again with \`npm install --include=optional\`. If node_modules or package-lock.json was made on another
platform, delete both first. Or add it yourself: \`npm install --no-save ${own}@${version}\`.`);
  }
}

// A Windows console signals every process by itself, and `kill` would end the child before it has cleaned up.
const signals = isWindows ? ["SIGINT"] : ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2", "SIGALRM"];
for (const signal of signals) process.on(signal, () => isWindows || child.kill(signal));

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`could not run the binary of ${own}: ${error.message}`));
child.on("exit", (code, signal) => {
  process.exitCode = code ?? 128 + require("node:os").constants.signals[signal];
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
