import { createHash } from "node:crypto"
import type { PageData } from "./page/data.js"

const allowed = (source: string): string => `'sha256-${createHash("sha256").update(source).digest("base64")}'`

/** One file whose own policy forbids every request, and every script but this one. */
export const renderPage = (data: PageData, script: string, style: string): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; script-src ${allowed(script)}; style-src ${allowed(style)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>highwater session ${data.session}</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<body>
<noscript>${data.withSecrets ? "This page includes secrets. " : ""}Session ${data.session}. ${data.verification.headline}. The rest of this page needs JavaScript.</noscript>
<script type="application/json" id="data">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>
<script>${script}</script>
</body>
</html>
`
