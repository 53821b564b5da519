// Builds the bundles that are committed, each with the licences of the packages inside it.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

async function bundle(entryPoints, outdir) {
  rmSync(outdir, { recursive: true, force: true });
  const options = { bundle: true, minify: true, format: "esm", target: "es2022", metafile: true };
  const { metafile } = await build({ entryPoints, outdir, ...options });
  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
  );
  const licences = [...new Set(folders)].sort().map((folder) => {
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    const text = file
      ? readFileSync(`${folder}/${file}`, "utf8")
      : JSON.parse(readFileSync(`${folder}/package.json`)).license;
    return `${folder.replace(/.*node_modules\//, "")}\n\n${text}`;
  });
  writeFileSync(`${outdir}/LICENSES.txt`, licences.join("\n\n"));
}

await bundle(["src/site.ts", "src/api-docs.ts"], "../postsfilter/static/postsfilter/dist");
await bundle({ editor: "src/editor/main.tsx" }, "../workflows/postsfilter_workflows/static/postsfilter_workflows/dist");
await bundle(
  ["src/reports/report.tsx", "src/reports/research.ts"],
  "../reports/postsfilter_reports/static/postsfilter_reports/dist",
);
