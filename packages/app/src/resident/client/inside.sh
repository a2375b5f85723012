# Usage: bash -p inside.sh NODE ROLE WORDS…
# Starts inside.ts, on which a variable such as NODE_OPTIONS must not act. It reads the command's from descriptor 3.
exec 3< <(/usr/bin/env -0)
exec /usr/bin/env -i "$1" "${0%/*}/inside.cjs" "${@:2}"
