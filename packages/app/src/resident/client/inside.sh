# Usage: bash -p inside.sh NODE ROLE WORDS…
# Starts inside.ts, on which a variable such as NODE_OPTIONS must not act. It reads the command's from descriptor 3.
. "${0%/*}/link.sh"
exec 3< <(highwater_variables)
exec /usr/bin/env -i "$1" "${0%/*}/inside.cjs" "${@:2}"
