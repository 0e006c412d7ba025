import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const checkout = join(import.meta.dirname, "../..");

/** Builds the package into a `node_modules` outside the checkout, beside its dependencies and peers, and no others. */
export default function install(project) {
  const root = mkdtempSync(join(tmpdir(), "springtick-test-"));
  const installed = join(root, "node_modules/springtick");
  execFileSync(join(checkout, "node_modules/.bin/tsdown"), ["--out-dir", join(installed, "dist")], { cwd: checkout });
  cpSync(join(checkout, "package.json"), join(installed, "package.json"));

  const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
  for (const name of Object.keys({ ...dependencies, ...peerDependencies })) {
    const link = join(root, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(checkout, "node_modules", name), link);
  }

  project.provide("installRoot", root);
  return () => rmSync(root, { recursive: true });
}
