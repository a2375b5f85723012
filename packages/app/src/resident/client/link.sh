# How a shell reaches a home's resident without Node.

# Usage: highwater_find HOME
# Sets highwater_socket to the address, from HOME/run, of a resident of this build in our own namespaces. listener.ts leaves the pointers.
highwater_find() {
  [ -x /usr/bin/socat ] || return
  for highwater_socket in "$1"/run/residents/*.at; do
    set -- "${highwater_socket##*/}"
    set -- "${1%%.*}" "${1#*.}"
    set -- "$1" "/proc/${2%%.*}" "${2#*.}"
    highwater_socket=residents/$1
    [ "$2/fd/${3%.at}" -ef "${0%/*}/resident.cjs" ] && [ "$2/ns/net" -ef /proc/self/ns/net ] &&
      [ "$2/ns/mnt" -ef /proc/self/ns/mnt ] && [ "$2/ns/pid" -ef /proc/self/ns/pid ] &&
      [ "$2/ns/user" -ef /proc/self/ns/user ] && return
  done
}

# Prints the variables, each ended by a zero byte. Before macOS 12.3, env cannot.
highwater_variables() { /usr/bin/env -0 2>/dev/null || /usr/bin/perl -T -e 'print "$_=$ENV{$_}\0" for keys %ENV'; }

# Usage: highwater_request EVENT NODE ARGUMENTS…
# Prints a request, as messages.ts describes it.
highwater_request() {
  printf '%s\0' "$PWD" $$ "$2" "$1" $(($# - 2))
  shift 2
  printf '%s\0' "$@"
  highwater_variables
  printf '\0'
}
