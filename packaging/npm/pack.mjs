// node pack.mjs OUT BINARY... packs the shim, and a package for each binary, which is named as `inspect-linux-x64` is.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";

const NAME = "inspect-prober";
const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

const [out, ...binaries] = process.argv.slice(2).map((path) => resolve(path));
const root = join(import.meta.dirname, "../..");
const field = (file, key) => readFileSync(join(root, file), "utf8").match(new RegExp(`^${key} = "(.*)"`, "m"))[1];
const version = field("Cargo.toml", "version");
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository } = process.env;
const common = {
  version,
  license: field("Cargo.toml", "license"),
  // npm accepts a package from a workflow only if it names the workflow's repository.
  repository: repository && { type: "git", url: `git+${server}/${repository}.git` },
};

function pack(manifest, program, programName) {
  const folder = mkdtempSync(join(tmpdir(), NAME));
  try {
    for (const file of ["README.md", "LICENSE", "LICENSE-APACHE"]) copyFileSync(join(root, file), join(folder, file));
    copyFileSync(program, join(folder, programName));
    chmodSync(join(folder, programName), 0o755);
    writeFileSync(join(folder, "package.json"), `${JSON.stringify({ ...manifest, ...common }, null, 2)}\n`);
    execFileSync("npm", ["pack", "--loglevel=warn", "--pack-destination", out], { cwd: folder, stdio: "inherit" });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

mkdirSync(out, { recursive: true });
for (const binary of binaries) {
  const platform = PLATFORMS.find((platform) => basename(binary, ".exe") === `inspect-${platform}`);
  if (!platform) throw new Error(`${binary} is not named after one of ${PLATFORMS.join(", ")}`);
  const [os, cpu] = platform.split("-");
  const description = `The binary of ${NAME} for ${platform}`;
  const manifest = { name: `@${NAME}/${platform}`, description, os: [os], cpu: [cpu], preferUnplugged: true };
  pack(manifest, binary, os === "win32" ? "inspect.exe" : "inspect");
}
const shim = {
  name: NAME,
  description: field("inspect/Cargo.toml", "description"),
  bin: { inspect: "inspect.js", [NAME]: "inspect.js" },
  engines: { node: ">=18" },
  optionalDependencies: Object.fromEntries(PLATFORMS.map((platform) => [`@${NAME}/${platform}`, version])),
};
pack(shim, join(import.meta.dirname, "inspect.js"), "inspect.js");
