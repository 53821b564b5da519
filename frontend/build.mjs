// Builds the bundles that are committed, with the licences of the packages inside them.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = "../postsfilter/static/postsfilter/dist";
rmSync(outdir, { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: ["src/site.ts", "src/api-docs.ts"],
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
});

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
);
const licences = [...new Set(folders)]
  .sort()
  .map((folder) => `${folder.replace("node_modules/", "")}\n\n${readFileSync(`${folder}/LICENSE`, "utf8")}`);
writeFileSync(`${outdir}/LICENSES.txt`, licences.join("\n\n"));
