import { execFileSync } from "node:child_process"

/** An archive with the same bytes each time, since lock files hold its hash. */
export const packed = (bench, folder, files, format = "tar") => {
  bench.write(Object.fromEntries(Object.entries(files).map(([name, content]) => [`made/${folder}/${name}`, content])))
  const script = {
    tar: "tar --sort=name --mtime=@0 --owner=0 --group=0 -cf - * | gzip -n",
    zip: `python3 -c 'import io, sys, zipfile\nb = io.BytesIO()\nwith zipfile.ZipFile(b, "w") as z:\n  for n in sys.argv[1:]: z.writestr(zipfile.ZipInfo(n), open(n).read())\nsys.stdout.buffer.write(b.getvalue())' $(find * -type f | sort)`
  }[format]
  return execFileSync("bash", ["--norc", "-c", script], {
    cwd: bench.file(`made/${folder}`),
    env: { PATH: "/usr/bin:/bin" }
  })
}
