#!/usr/bin/env bash
# Verifies an unpacked bundle from docs/formats.md alone, with sha256sum, jq and openssl.
# Usage: verify.sh DIRECTORY [SESSION]. Every seal, erasure and omission must be signed by DIRECTORY/seal.pub.
set -euo pipefail
export LC_ALL=C
cd "$1"
journals=(journal/*.jsonl) && session=${journals[0]#journal/} && session=${2:-${session%.jsonl}}

fail() { echo "FAILED: $*" && exit 1; }
hash_of() { local sum && sum=$(sha256sum) && echo "${sum:0:64}"; }
covers() { jq -e -n --argjson a "$1" --argjson b "$2" '$a.taint >= $b.taint and $a.untrusted >= $b.untrusted' >/dev/null; }
field() { jq -rc "$1 // empty" <<<"$record"; }

work=$(mktemp -d) && trap 'rm -r "$work"' EXIT
declare -A absent=()
seq=0 prev=$(printf '%064d' 0) state='{"taint":"private","untrusted":false}' type= omitting= omitted=

while IFS= read -r line; do
  record=${line:84:-1}
  hash=$(printf %s "$record" | hash_of)
  [[ $line == "{\"hash\":\"$hash\",\"record\":$record}" ]] || fail "record $seq does not match its hash"
  [[ $(field '[.v, .seq, .prev, .session]') == "[1,$seq,\"$prev\",\"$session\"]" ]] || fail "record $seq is out of place"
  covers "$(field .state)" "$state" || fail "record $seq lowers the state"

  type=$(field .type)
  if [[ $type == seal || $type == erasure || $type == omission ]]; then
    printf '%s}' "${record%,\"signature\":*}" >"$work/message"
    field .signature | openssl base64 -d -A >"$work/signature"
    openssl pkeyutl -verify -pubin -inkey seal.pub -rawin -in "$work/message" -sigfile "$work/signature" >/dev/null ||
      fail "record $seq is not signed by seal.pub"
  fi

  # Only the omissions just before the last seal count.
  case $type in
    omission) omitting+=" $(field '.digests | join(" ")')" ;;
    seal) omitted=$omitting omitting= ;;
    *) omitting= ;;
  esac

  digest=$(field .digest) blob=$(field .payload.blob)
  [[ $digest$blob =~ ^[0-9a-f]*$ ]] || fail "record $seq names no digest"
  if [[ $type == erasure ]]; then unset "absent[$digest]"; fi
  if [[ -n $blob && ! -f blobs/${blob:0:2}/$blob ]]; then
    absent[$blob]=1
  elif [[ -n $blob ]]; then
    [[ $(hash_of <"blobs/${blob:0:2}/$blob") == "$blob" ]] || fail "blob $blob is altered"
  fi
  seq=$((seq + 1)) prev=$hash state=$(field .state)
done <"journal/$session.jsonl"

[[ $type == seal ]] || fail "the journal does not end with a seal"
for blob in "${!absent[@]}"; do if [[ $omitted == *"$blob"* ]]; then unset "absent[$blob]"; fi; done
((${#absent[@]} == 0)) || fail "missing, and not erased: ${!absent[*]}"
covers "$(<"broker/sessions/$session.json")" "$state" || fail "the state is lower than the journal's"
echo "ok: $seq records, head $prev"
